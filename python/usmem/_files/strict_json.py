"""JSON from a file: of bounded depth, with no key twice, and with only text in its strings."""

import json
from collections import Counter
from collections.abc import Callable
from typing import Any, TypeAlias

from usmem._files.refusal import MAX_NESTING, Malformed, quoted

Pairs: TypeAlias = list[tuple[str, Any]]

_AS_BRACKETS = bytes.maketrans(b"{}", b"[]")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))


def _is_too_deep(text: bytes) -> bool:
    """json recurses on the C stack, as deep as the program's recursion limit lets it."""
    if b"\\" in text:
        text = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = text.translate(_AS_BRACKETS, _NOT_STRUCTURE).replace(b'""', b"")
    brackets = b"".join(marks.split(b'"')[::2])
    for depth in range(MAX_NESTING):
        outer = brackets.replace(b"[]", b"")
        if len(outer) == len(brackets):
            # What is left is never closed, which json will report.
            return depth + outer.count(b"[") > MAX_NESTING
        brackets = outer
    return b"[" in brackets


def without_repeats(pairs: Pairs) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) != len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise Malformed(f"it has the key {quoted(key)} twice, so it is ambiguous")
    return found


def parse_object(
    text: bytes, what: str, make_object: Callable[[Pairs], Any] = without_repeats
) -> dict[str, Any]:
    """Parses UTF-8. `what` names it in errors."""
    if _is_too_deep(text):
        raise Malformed(f"{what} is nested more than {MAX_NESTING} deep, which is the limit")
    try:
        value = json.loads(text.decode(), object_pairs_hook=make_object)
        if b"\\ud" in text or b"\\uD" in text:
            json.dumps(value, ensure_ascii=False, default=bool).encode()
    except UnicodeDecodeError as error:
        raise Malformed(f"{what} is not UTF-8, at its byte {error.start}") from None
    except UnicodeEncodeError as error:
        half = quoted(error.object[error.start])
        raise Malformed(f"{what} holds the lone surrogate {half}, which is not text") from None
    except ValueError as error:
        raise Malformed(f"{what} is not valid JSON: {error}") from None
    if type(value) is not dict:
        raise Malformed(f"{what} must be a JSON object of names, but begins {text[:40]!r}")
    return value
