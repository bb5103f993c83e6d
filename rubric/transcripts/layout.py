"""Declares which paths of a source are read and which are harmless, and finds those that are neither."""

from collections.abc import Mapping
from enum import Enum
from typing import Literal, NamedTuple, Union

from rubric.support.jsontext import Json
from rubric.transcripts.fields import decode_if_json, dig

# Whose content a part of the source holds: the whole run's, the agent's, or that of anyone else.
Place = Literal["run", "agent", "environment"]


class Use(Enum):
    """A layout for a whole value. `HARMLESS` holds nothing of the agent's that is not read elsewhere."""

    READ = "read"
    HARMLESS = "harmless"


READ, HARMLESS = Use.READ, Use.HARMLESS
Layout = Union[Use, "Fields", "Variants"]


class Fields:
    """The keys of a map. It also applies to each item of a list, and to text that holds JSON.

    Args:
        read: Keys, separated by spaces, that the reader takes whole. Messages that go to the normaliser
            are among them, since it does its own accounting.
        harmless: Keys, separated by spaces, that are left out on purpose.
        nested: The layouts of keys that are taken in part, or that have a space.
        rest: The layout of every other key. Without it, they are unread.
        place: Whose content this is. By default, the same as in the enclosing map.
    """

    __slots__ = ("nested", "place", "rest", "uses")

    def __init__(
        self,
        read: str = "",
        harmless: str = "",
        nested: Mapping[str, Layout] | None = None,
        rest: Layout | None = None,
        place: Place | None = None,
    ) -> None:
        self.uses = dict.fromkeys(harmless.split(), HARMLESS) | dict.fromkeys(read.split(), READ)
        self.nested, self.rest, self.place = dict(nested or {}), rest, place

    def __or__(self, other: "Fields") -> "Fields":
        """Return the keys of both. Where they differ, `other` wins."""
        nested = {key: layout for key, layout in self.nested.items() if key not in other.uses}
        both = Fields(
            nested=nested | other.nested, rest=other.rest or self.rest, place=other.place or self.place
        )
        both.uses = self.uses | other.uses
        return both


class Each(Fields):
    """A map whose keys are free, such as ids, and whose values all have one layout."""

    def __init__(self, layout: Layout) -> None:
        super().__init__(rest=layout)


class Variants:
    """A map whose layout depends on a tag, as the entries of a log do.

    Args:
        tag: The key that holds the tag. Dots lead into nested maps.
        layouts: The layout for each tag. A key may name several tags, separated by spaces.
        common: Keys that every variant has.
        other: The layout for any other tag. Without it, the whole map is unread.
    """

    __slots__ = ("layouts", "other", "tag")

    def __init__(
        self,
        tag: str,
        layouts: Mapping[str, Layout],
        common: Fields | None = None,
        other: Layout | None = None,
    ) -> None:
        self.tag, self.other = tag.split("."), other
        shared = (common or Fields()) | Fields(read="" if "." in tag else tag)
        self.layouts = {
            name: shared | layout if isinstance(layout, Fields) else layout
            for names, layout in layouts.items()
            for name in names.split()
        }


class LeftOver(NamedTuple):
    """A value that was neither read nor declared harmless. `[*]` in its path stands for any item."""

    path: str
    value: Json
    place: Place = "run"


def find_left_over(
    layout: Layout, value: Json, path: str = "", place: Place = "run", harmless: list[Json] | None = None
) -> list[LeftOver]:
    """Return what the layout does not cover, without empty values. `harmless` collects such values."""
    found: list[LeftOver] = []
    _visit(layout, value, path, place, found, harmless)
    return found


def _visit(
    layout: Layout | None,
    value: Json,
    path: str,
    place: Place,
    found: list[LeftOver],
    harmless: list[Json] | None,
) -> None:
    while isinstance(layout, Variants) and isinstance(value, dict) and value:
        tag = dig(value, *layout.tag)
        layout = layout.layouts.get(tag, layout.other) if type(tag) is str else layout.other
    if isinstance(layout, Fields) and isinstance(value, dict):
        uses, nested, place = layout.uses, layout.nested, layout.place or place
        for key, inner in value.items():
            if inner is not None and (key not in uses or key in nested or harmless is not None):
                inner_layout = nested.get(key) or uses.get(key) or layout.rest
                _visit(inner_layout, inner, child_path(path, key), place, found, harmless)
    elif layout is READ or is_empty(value):
        return
    elif layout is HARMLESS:
        if harmless is not None:
            harmless.append(value)
    elif layout is not None and isinstance(value, list):
        path = f"{path}[*]"
        for item in value:
            _visit(layout, item, path, place, found, harmless)
    elif layout is not None and (decoded := decode_if_json(value)) is not value:
        _visit(layout, decoded, path, place, found, harmless)
    else:
        found.append(LeftOver(path, value, place))


def is_empty(value: Json) -> bool:
    return value is None or (isinstance(value, str | list | dict) and not value)


def child_path(path: str, key: object) -> str:
    """Extend a path by a key, in the syntax of `--map`."""
    name = str(key)
    if path and ("." in name or "[" in name):
        return f'{path}["{name}"]'
    return f"{path}.{name}" if path else name
