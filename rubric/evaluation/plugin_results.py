"""Turns what a plugin returns into a value of the language, and its return annotation into a shape."""

from collections import abc
from collections.abc import Callable
from types import NoneType, UnionType
from typing import Union, get_args, get_origin, get_type_hints

from rubric.evaluation.values import Member, Truth, is_finite, kind_of
from rubric.inputs.limits import NESTING, TOO_DEEP
from rubric.language import limits
from rubric.language.shapes import ANY, Kind, Shape
from rubric.model.unknown import Unknown
from rubric.support.jsontext import Json

PLUGIN_ERROR = "plugin_error"

_KINDS: dict[object, Kind] = {
    bool: Kind.TRUTH,
    int: Kind.NUMBER,
    float: Kind.NUMBER,
    str: Kind.TEXT,
    **dict.fromkeys((list, tuple, abc.Sequence), Kind.LIST),
    **dict.fromkeys((dict, abc.Mapping), Kind.MAP),
}


def declared_shape(function: Callable[..., object]) -> Shape:
    """The shape that the return annotation promises. A list is several values, as from `words`."""
    try:
        annotation = get_type_hints(function).get("return")
    except Exception:
        # An annotation may name what only a type checker imports.
        return ANY
    kind = _kind(annotation)
    if kind is not Kind.LIST:
        return Shape(kind)
    lists = _alternatives(annotation)
    items = {_kind(item) for each in lists for item in get_args(each) or [object] if item is not ...}
    may_be_null = any(NoneType in (item, *get_args(item)) for each in lists for item in get_args(each))
    return Shape(items.pop() if len(items) == 1 and not may_be_null else Kind.ANY).many()


def _alternatives(annotation: object) -> list[object]:
    is_union = get_origin(annotation) in (Union, UnionType)
    return [each for each in (get_args(annotation) if is_union else [annotation]) if each is not NoneType]


def _kind(annotation: object) -> Kind:
    types = (get_origin(each) or each for each in _alternatives(annotation))
    kinds = {_KINDS.get(each, Kind.ANY) if isinstance(each, type) else Kind.ANY for each in types}
    return kinds.pop() if len(kinds) == 1 else Kind.ANY


def as_truth(name: str, outcome: object) -> Truth:
    if type(outcome).__name__ not in ("bool", "bool_"):
        return Unknown(PLUGIN_ERROR, f"`{name}` returned {kind_of(outcome)}, not True, False or None")
    return bool(outcome)


def as_value(name: str, shape: Shape, outcome: object) -> object:
    """A copy of the outcome as JSON data, or as members if `shape` is several values."""
    try:
        value = _JsonCopier().copy(outcome)
        _expect(Kind.LIST if shape.is_many else shape.kind, value, "")
        if not shape.is_many:
            return value
        for item in value:
            _expect(shape.one().kind, item, "a list that contains ")
    except ValueError as error:
        return Unknown(PLUGIN_ERROR, f"`{name}` returned {error}")
    return list(map(Member, value))


def _expect(kind: Kind, value: Json, prefix: str) -> None:
    if kind is not Kind.ANY and _KINDS.get(type(value)) is not kind:
        raise ValueError(f"{prefix}{kind_of(value)}, but its annotation says {kind.value}")


class _JsonCopier:
    """Copies one value. It counts as it goes, since a small object can repeat its parts without limit."""

    def __init__(self) -> None:
        self._items = self._characters = 0

    def copy(self, value: Json, depth: int = 0) -> Json:
        """Raises `ValueError`, with a description of what is not JSON data."""
        if depth > NESTING:
            raise ValueError(f"a value that is {TOO_DEEP}")
        if type(value).__module__ == "numpy" and hasattr(value, "tolist"):
            self._check_size(self._items + value.size)
            value = value.tolist()
        self._items += 1
        self._characters += len(value) if isinstance(value, str) else 0
        self._check_size(self._items)
        if isinstance(value, list | tuple):
            return [self.copy(item, depth + 1) for item in value]
        if isinstance(value, abc.Mapping):
            if not all(isinstance(key, str) for key in value):
                raise ValueError("a map with a key that is not text")
            return {str.__str__(key): self.copy(item, depth + 1) for key, item in value.items()}
        return _scalar(value)

    def _check_size(self, items: int) -> None:
        if items > limits.BUILT_ITEMS or self._characters > limits.BUILT_CHARACTERS:
            raise ValueError(f"over {limits.BUILT_ITEMS:,} items or {limits.BUILT_CHARACTERS:,} characters")


def _scalar(value: object) -> object:
    """The value in its exact built-in type. The evaluator does not recognise subclasses, such as enums."""
    if value is None or type(value) is bool:
        return value
    if isinstance(value, str):
        return str.__str__(value)
    if not isinstance(value, int | float):
        raise ValueError(f"an object of type `{type(value).__name__}`, which is not JSON data")
    number = int(value) if isinstance(value, int) else float(value)
    if not is_finite(number):
        raise ValueError("NaN, an infinity or a number of over 300 digits")
    return number
