"""Users' plugins: files and functions. Only a flag or an argument loads one; a rubric or a dump cannot."""

import hashlib
import pickle
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import Literal, get_args

from rubric.support.errors import RubricError

Kind = Literal["condition", "reader"]
_MARKER_ATTRIBUTE = "__rubric_plugin__"


def mark(function: Callable[..., object], kind: Kind) -> None:
    setattr(function, _MARKER_ATTRIBUTE, kind)


@dataclass(frozen=True)
class Plugin:
    """A plugin file with its content, so that a worker on another machine runs the same code.

    It is run on first use, once in each process.
    """

    path: str
    code: bytes

    def __reduce__(self) -> tuple[Callable[..., "Plugin"], tuple[object, ...]]:
        return Plugin, (self.path, self.code)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.code).hexdigest()

    def functions(self, kind: Kind) -> dict[str, Callable[..., object]]:
        """Return the file's functions of one kind, by name. Raises `RubricError` if it cannot be run."""
        return {name: item for name, item in self._marked.items() if getattr(item, _MARKER_ATTRIBUTE) == kind}

    @cached_property
    def _marked(self) -> dict[str, Callable[..., object]]:
        module = ModuleType(f"rubric_plugin_{self.digest[:12]}")
        module.__file__ = self.path
        sys.modules[module.__name__] = module
        try:
            exec(compile(self.code, self.path, "exec"), vars(module))
        except (Exception, SystemExit) as error:
            raise RubricError(
                f"the plugin `{self.path}` failed to load: {type(error).__name__}: {error}"
            ) from None
        marked = {name: item for name, item in vars(module).items() if _is_marked(item)}
        if not marked:
            raise RubricError(
                f"the plugin `{self.path}` has no condition and no reader",
                "mark a function with `@rubric.condition` or `@rubric.reader`",
            )
        return marked


@dataclass(frozen=True)
class FunctionPlugin(Plugin):
    """One function that a program passed. `code` is a hash of it, taken when it was passed."""

    name: str
    kind: Kind
    function: Callable[..., object]

    @classmethod
    def of(cls, function: Callable[..., object], name: str, unmarked: Kind) -> "FunctionPlugin":
        """`unmarked` is the function's kind if no decorator gave it one."""
        from rubric.support.code_digest import code_digest

        path = getattr(getattr(function, "__code__", None), "co_filename", name)
        kind: Kind = getattr(function, _MARKER_ATTRIBUTE) if _is_marked(function) else unmarked
        return cls(path, f"{name} {code_digest(function)}".encode(), name, kind, function)

    def __reduce__(self) -> tuple[Callable[..., Plugin], tuple[object, ...]]:
        # By value, since another process cannot import a function from a notebook cell.
        import cloudpickle

        return _unpickle, (cloudpickle.dumps((self.path, self.code, self.name, self.kind, self.function)),)

    def functions(self, kind: Kind) -> dict[str, Callable[..., object]]:
        return {self.name: self.function} if kind == self.kind else {}


def _unpickle(fields: bytes) -> FunctionPlugin:
    return FunctionPlugin(*pickle.loads(fields))


def _is_marked(item: object) -> bool:
    kind = getattr(item, _MARKER_ATTRIBUTE, None) if callable(item) else None
    return isinstance(kind, str) and kind in get_args(Kind)


def read_plugins(paths: Sequence[str | PathLike[str]] | None) -> tuple[Plugin, ...]:
    try:
        return tuple(Plugin(str(path), path.read_bytes()) for path in dict.fromkeys(map(Path, paths or ())))
    except OSError as error:
        message = f"cannot read the plugin `{error.filename}`: {error.strerror}"
        raise RubricError(message, "a plugin is the path of a Python file") from None
