"""Finds the public modules, functions, classes and members, and what each takes."""

import ast
import functools
import importlib
import inspect
import re
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

import usmem

SUBMODULES = "allocators dropin enum_types memory mpi program program.utils tensor typing utils"
MODULES = ["usmem", *(f"usmem.{name}" for name in SUBMODULES.split())]
# Public calls return these, though no module exports them.
RETURNED = [
    "usmem._flags.Flags",
    "usmem._prefetch.Prefetcher",
    "usmem._timer.Duration",
    "usmem.utils._OrderManager",
]
# Only usmem makes these, so their constructors are no part of the interface.
MADE_BY_USMEM = [
    "Duration",
    "FileMapping",
    "Flags",
    "Installed",
    "MemoryIPCDevice",
    "Prefetcher",
    "Request",
    "SpecializationConstantInfo",
]


@dataclass
class Public:
    name: str
    kind: str  # "module", "function", "class", "method", "property" or "special"
    doc: str
    parameters: list[str]


@functools.cache
def stub():
    return ast.parse(Path(usmem.__file__).with_name("_usmem.pyi").read_text())


def declared_parameters(path):
    """Of a compiled function, such as ["Queue", "wait"], over all its overloads."""
    nodes = [stub()]
    for name in path:
        nodes = [n for node in nodes for n in node.body if getattr(n, "name", None) == name]
    return [arg.arg for node in nodes for arg in ast.walk(node.args) if isinstance(arg, ast.arg)]


def parameters_of(function, *path):
    if inspect.isfunction(inspect.unwrap(function)):
        names = list(inspect.signature(function).parameters)
    else:
        names = declared_parameters(path)
    return [name for name in dict.fromkeys(names) if name not in ("self", "cls")]


def doc_of(value):
    """Without the signatures that nanobind puts first, or gives in place of a docstring."""
    signatures = r"\A(\w*\(.*\)( -> .*)?(\n+|\Z))*"
    return re.sub(signatures, "", inspect.cleandoc(value.__doc__ or ""))


def our_bases(cls):
    return [base for base in cls.__mro__ if base.__module__.partition(".")[0] == "usmem"]


def constructor_parameters(cls):
    if cls.__name__ in MADE_BY_USMEM or issubclass(cls, Enum):
        return []
    for base in our_bases(cls):
        for name in {"__init__", "__new__"} & set(vars(base)):
            if found := parameters_of(getattr(base, name), base.__name__, name):
                return found
    return []


def members_of(name, cls):
    for base in our_bases(cls):
        fields = [*getattr(base, "__members__", ()), *getattr(base, "_fields", ())]
        for member, held in vars(base).items():
            value = held.__func__ if isinstance(held, staticmethod | classmethod) else held
            if member.startswith("_"):
                if member != "__doc__" and ">>>" in doc_of(value) and not isinstance(value, dict):
                    yield value, Public(f"{name}.{member}", "special", doc_of(value), [])
            elif callable(value):
                parameters = parameters_of(value, base.__name__, member)
                yield value, Public(f"{name}.{member}", "method", doc_of(value), parameters)
            elif member not in fields:
                yield value, Public(f"{name}.{member}", "property", doc_of(value), [])


def described(name, value):
    if inspect.ismodule(value):
        yield value, Public(value.__name__, "module", doc_of(value), [])
    elif inspect.isclass(value):
        yield value, Public(name, "class", doc_of(value), constructor_parameters(value))
        yield from members_of(name, value)
    elif callable(value):
        yield value, Public(name, "function", doc_of(value), parameters_of(value, value.__name__))
    else:
        yield from described(name, type(value))


@functools.cache
def public_names():
    """By name. An object that has several names is there once, under its own if that is public."""
    values = {}
    for module in map(importlib.import_module, MODULES):
        values[module.__name__] = module
        # An alias of types can hold no docstring.
        names = [] if module.__name__ == "usmem.typing" else module.__all__
        values |= {f"{module.__name__}.{name}": getattr(module, name) for name in names}
    for path in RETURNED:
        module, _, name = path.rpartition(".")
        values[path] = getattr(importlib.import_module(module), name)

    def is_alias(name):
        return name.rpartition(".")[2] != getattr(values[name], "__name__", None)

    found = {}
    for name in sorted(values, key=is_alias):
        for value, public in described(name, values[name]):
            found.setdefault(id(value), (value, public))
    return {public.name: public for _, public in found.values()}
