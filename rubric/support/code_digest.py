"""A hash of a Python function that changes when it is edited, for functions that have no file to hash."""

import dis
import hashlib
import inspect
import re
import site
import sys
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from types import CodeType, FunctionType, MethodType, ModuleType

_ADDRESS = re.compile(r"0x[0-9a-fA-F]+")
_LIBRARY_FOLDERS = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
# Attributes that Python puts on a class, and that say nothing of what it does.
_CLASS_BOOKKEEPING = {"__dict__", "__weakref__", "__firstlineno__", "__slotnames__", "__module__"}


def code_digest(function: Callable[..., object]) -> str:
    """Hash the function's code and defaults, and the user's own functions, classes and data that it names.

    An object from an installed library counts by its `repr`. Files and the network are not seen. The hash is
    the same in every process of one Python version, wherever the function was defined.
    """
    return _digest(function, {})


def _digest(value: object, seen: dict[int, object]) -> str:
    return hashlib.sha256(ascii(list(_tokens(value, seen))).encode()).hexdigest()


def _tokens(value: object, seen: dict[int, object]) -> Iterator[str]:
    """`seen` holds the objects that are being walked, which ends a cycle."""
    if isinstance(value, str | bytes | int | float | None):
        yield repr(value)
    elif id(value) in seen:
        yield "cycle"
    else:
        seen[id(value)] = value
        yield type(value).__name__
        for part in _parts(value, seen):
            yield from _tokens(part, seen)
        yield "end"
        # A function or a class is walked once, however many others name it.
        if not isinstance(value, FunctionType | type):
            del seen[id(value)]


def _parts(value: object, seen: dict[int, object]) -> list[object]:
    match value:
        case CodeType():
            return [
                value.co_code,
                value.co_exceptiontable,
                value.co_names,
                value.co_varnames,
                value.co_consts,
            ]
        case FunctionType() if not _is_library(value.__globals__.get("__name__")):
            return [value.__code__, value.__defaults__, value.__kwdefaults__, *_named_values(value)]
        case FunctionType():
            return [value.__module__, value.__qualname__, value.__code__, vars(value).get("__wrapped__")]
        case MethodType():
            return [value.__func__, value.__self__]
        case partial():
            return [value.func, value.args, value.keywords]
        case property():
            return [value.fget]
        case cached_property():
            return [value.func]
        case ModuleType():
            return [value.__name__]
        case re.Pattern():
            return [value.pattern, value.flags]
        case dict():
            return list(value.items())
        case list() | tuple():
            return list(value)
        case set() | frozenset():
            return [*sorted(_digest(member, dict(seen)) for member in value)]
        case type() if not _is_library(value.__module__):
            members = {name: vars(value)[name] for name in sorted(vars(value).keys() - _CLASS_BOOKKEEPING)}
            return [value.__bases__, members]
    if not _is_library(type(value).__module__):
        return [type(value), object.__getstate__(value)]
    return [_ADDRESS.sub("", repr(value)), getattr(value, "__wrapped__", None)]


def _named_values(function: FunctionType) -> list[object]:
    """Its closure, the globals that it names, and what it names in the user's own modules."""
    scope, steps = function.__globals__, list(_instructions(function.__code__))
    of_globals = sorted({step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")})
    names = sorted({step.argval for step in steps if step.opcode in dis.hasname})
    values: list[object] = [scope[name] for name in of_globals if name in scope]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # a variable that is not assigned yet
            values.append(cell.cell_contents)
    modules = [each for each in values if inspect.ismodule(each) and not _is_library(each.__name__)]
    return values + [vars(module)[name] for module in modules for name in names if name in vars(module)]


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _is_library(module_name: object) -> bool:
    package = str(module_name).partition(".")[0]
    if package == "rubric" or package in sys.stdlib_module_names:
        return True
    file = getattr(sys.modules.get(package), "__file__", None) or getattr(
        sys.modules.get(str(module_name)), "__file__", None
    )
    return package != "__main__" and str(file).startswith(_LIBRARY_FOLDERS)
