"""Decides whether `for a, b in XS` iterates over a map or over pairs."""

from rubric.language.shapes import Kind, Shape


def may_hold_pairs(shape: Shape) -> bool:
    """Whether the value may be a list of pairs, and not only a map.

    A value of unknown type from an event must be a map, or an agent could send `[]` for a map and pass `all`.
    """
    if shape.kind is Kind.VALUES and not shape.single:
        return shape.one().kind in (Kind.LIST, Kind.ANY)
    return shape.kind is Kind.LIST or (shape.kind is Kind.ANY and not shape.is_recorded)
