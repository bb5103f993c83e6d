"""`length`, `keys`, `unique` and `zip`."""

from collections.abc import Hashable

from rubric.evaluation.frame import Frame
from rubric.evaluation.function import Function
from rubric.evaluation.operators import equal
from rubric.evaluation.python_values import nested_unknown
from rubric.evaluation.sizes import TOO_LARGE, SizeCounter
from rubric.evaluation.values import (
    ABSENT,
    ABSENT_MEMBERS,
    TYPE_MISMATCH,
    Member,
    Members,
    as_list,
    kind_of,
    scalars,
)
from rubric.language.meanings import Pairs
from rubric.language.shapes import Kind, Shape
from rubric.language.signatures import Parameter, Signature, Takes, one, several
from rubric.model.unknown import Unknown
from rubric.support.cell import Cell, value_of


def length(_: Frame, value: object) -> int | Unknown:
    if isinstance(value, str):
        return len(value)
    if not isinstance(value, list | dict):
        return Unknown(TYPE_MISMATCH, f"`length` needs text, a list or a map, found {kind_of(value)}")
    if (unknown := nested_unknown(value)) is not None:
        return unknown
    return sum(item is not ABSENT for item in (value.values() if isinstance(value, dict) else value))


def keys(_: Frame, value: object) -> Members:
    if type(value) is not dict:
        return Unknown(TYPE_MISMATCH, f"`keys` needs a map, found {kind_of(value)}")
    if (unknown := nested_unknown(value)) is not None:
        return unknown
    return [Member(key) for key, item in value.items() if item is not ABSENT]


def _known_values(members: list[Member]) -> list[object] | Unknown:
    values = as_list(members)
    return values if (unknown := nested_unknown(values)) is None else unknown


def unique(_: Frame, members: list[Member]) -> Members:
    values = _known_values(members)
    if isinstance(values, Unknown):
        return values
    cells = {str(scalar): scalar for scalar in scalars(values) if type(scalar) is Cell}
    kept: list[Member] = []
    similar: dict[Hashable, list[object]] = {}
    for member, value in zip(members, values, strict=True):
        earlier = similar.setdefault(_equality_key(value, cells), [])
        if not any(equal(value, other) is True for other in earlier):
            earlier.append(value)
            kept.append(member)
    return kept if members else members


def _equality_key(value: object, cells: dict[str, Cell]) -> Hashable:
    """A key that equal values share. A cell equals two values that differ, so `==` must confirm a match."""
    if type(value) is list:
        return tuple(_equality_key(item, cells) for item in value)
    if type(value) is dict:
        return frozenset((key, _equality_key(item, cells)) for key, item in value.items())
    if value is ABSENT or value != value:
        return object()
    scalar: Hashable = value_of(cells.get(value, value) if type(value) is str else value)
    return scalar if type(scalar) is not bool else (bool, scalar)


def paired(_: Frame, left: list[Member], right: list[Member]) -> Members:
    values = _known_values(left + right)
    if isinstance(values, Unknown):
        return values
    if left is ABSENT_MEMBERS or right is ABSENT_MEMBERS:
        return ABSENT_MEMBERS
    if len(left) != len(right):
        return Unknown("unequal_lengths", f"`zip` needs equal lengths, found {len(left)} and {len(right)}")
    pairs = [list(pair) for pair in zip(values[: len(left)], values[len(left) :], strict=True)]
    if not SizeCounter().fits(pairs):
        return TOO_LARGE
    return [Member(pair, a.event or b.event) for pair, a, b in zip(pairs, left, right, strict=True)]


def _pairs_shape(shapes: list[Shape]) -> Shape:
    # A fact that is missing, or an event's `time`, must be an error and not merely absent.
    is_recorded = all(shape.is_recorded and shape.one().kind is not Kind.EVENT for shape in shapes)
    return Shape(Kind.LIST, stream=shapes[0].stream if is_recorded else None, length=2).many()


_MEASURABLE = (Kind.TEXT, Kind.LIST, Kind.MAP, Kind.VALUES, Kind.EVENTS)

CONTAINER_FUNCTIONS = (
    Function(
        Signature(
            "length",
            "Returns the number of characters in a text, or of items in a list or map.",
            (Parameter("value", Takes.DATA, kinds=_MEASURABLE, refuses_projection=True),),
            returns=one(Kind.NUMBER),
        ),
        length,
        cites_lists=True,
    ),
    Function(
        Signature(
            "keys",
            "Returns the keys of a map, in order.",
            (Parameter("map", Takes.DATA, kinds=(Kind.MAP,)),),
            returns=several(Kind.TEXT),
        ),
        keys,
    ),
    Function(
        Signature(
            "unique",
            "Returns the items without duplicates, keeping the first of each.",
            (Parameter("items", Takes.COLLECTION),),
            returns=lambda shapes: shapes[0].one().many(),
        ),
        unique,
    ),
    Function(
        Signature(
            "zip",
            "Pairs the items of two lists, as in `for a, b in zip(…)`. Unequal lengths are an error.",
            (Parameter("left", Takes.COLLECTION), Parameter("right", Takes.COLLECTION)),
            returns=_pairs_shape,
            meaning=Pairs(),
        ),
        paired,
    ),
)
