"""Another interpreter that runs the statements it is sent."""

import ast
import os
import subprocess
import sys

_LOOP = """
import ast, sys, numpy as np, usmem
for line in sys.stdin:
    try:
        *statements, last = map(ast.unparse, ast.parse(line.strip()).body)
        for statement in statements:
            exec(statement)
        print(repr((True, eval(last))), flush=True)
    except Exception as error:
        print(repr((False, f"{type(error).__name__}: {error}")), flush=True)
"""


class PeerError(Exception):
    pass


class Peer:
    def __init__(self, **variables):
        self.process = subprocess.Popen(
            [sys.executable, "-c", _LOOP],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **variables},
            text=True,
        )

    def __call__(self, line):
        """Runs statements joined by '; '. The last is an expression whose value is a literal."""
        print(line, file=self.process.stdin, flush=True)
        succeeded, value = ast.literal_eval(self.process.stdout.readline())
        if not succeeded:
            raise PeerError(value)
        return value

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self.process.stdin.close()
        self.process.stdout.close()
