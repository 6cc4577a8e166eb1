"""Passes a soak run's output through, and then adds up its lines `count: PART: NUMBER UNIT`."""

import re
import sys
from collections import Counter, defaultdict

COUNT = re.compile(r"count: (?P<part>.+): (?P<number>\d+) (?P<unit>.+)")


def main() -> None:
    units: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for line in sys.stdin:
        print(line, end="", flush=True)
        if found := COUNT.search(line):
            units[found["unit"]][found["part"]] += int(found["number"])
    print("\nSummary")
    for unit, parts in units.items():
        print(f"{parts.total():>14,} {unit}")
        for part, number in parts.items():
            print(f"{'':14} {number:>14,} {part}")


if __name__ == "__main__":
    main()
