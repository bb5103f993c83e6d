"""Reads YAML as JSON data. A scalar without quotes is read like a table's cell, and keeps its text."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from rubric.inputs import limits
from rubric.inputs.cells import parse_scalar
from rubric.inputs.values import LocatedMap
from rubric.support.cell import Cell
from rubric.support.display import one_line
from rubric.support.errors import RubricError
from rubric.support.jsontext import Json

_STANDARD = "tag:yaml.org,2002:"
_BARE = "bare"
_BARE_TAGS = {_BARE, *(_STANDARD + name for name in ("null", "bool", "int", "float"))}
_OTHER_TAGS = {_STANDARD + name for name in ("str", "timestamp", "seq", "map", "python/tuple")}
_NULL = re.compile(r"|~|null|Null|NULL|\.nan|\.NaN|\.NAN")
_TRUTH_WORDS = {"yes": True, "on": True, "no": False, "off": False}
# Not YAML 1.1's octal and base 60, by which `010` would be 8 and `1:30` would be 90.
_WHOLE_NUMBER = re.compile(r"[-+]?(?:0x[0-9a-fA-F]{1,50}|0o[0-7]{1,50}|[1-9](?:_?[0-9]){0,50})")
_DECIMAL_NUMBER = re.compile(r"[-+]?(?:0|[1-9](?:_?[0-9]){0,50})\.[0-9]{0,50}")

# The parser in C is many times faster, but PyYAML can be built without it.
_BaseLoader: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class _UntypedLoader(_BaseLoader):  # type: ignore[misc]
    def resolve(self, kind: type, value: str | None, implicit: Any) -> str:
        is_bare = kind is yaml.ScalarNode and implicit[0]
        return _BARE if is_bare else str(super().resolve(kind, value, implicit))


def yaml_documents(text: str, name: str) -> list[Json]:
    """Return the documents that are not empty, with each map as a `LocatedMap`. Raises `RubricError`."""
    converter = _Converter(name, len(text))
    try:
        _check_depth(text, name)
        documents = [converter.value(node) for node in yaml.compose_all(text, _UntypedLoader)]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise RubricError(f"{name}:{line}: not valid YAML: {error.problem}") from None
    except yaml.YAMLError as error:
        raise RubricError(f"`{name}` is not valid YAML: {one_line(str(error), 100)}") from None
    return [document for document in documents if document is not None]


def _check_depth(text: str, name: str) -> None:
    """The composer in C recurses without a limit, so deep nesting would crash the process."""
    depth = 0
    for event in yaml.parse(text, _UntypedLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > limits.NESTING:
            raise RubricError(f"`{name}` is {limits.TOO_DEEP}")


class _Converter:
    """Expands aliases, up to a limit: a few lines of them can expand to billions of values."""

    def __init__(self, name: str, length: int) -> None:
        self._name = name
        self._values_left = length + limits.YAML_ALIAS_VALUES

    def value(self, node: yaml.Node, depth: int = 0) -> Json:
        self._values_left -= 1 + len(node.value) // 100
        if self._values_left < 0:
            raise self._error(node, f"its aliases expand to more than {limits.YAML_ALIAS_VALUES:,} values")
        if depth > limits.NESTING:
            raise self._error(node, f"with its aliases expanded, it is {limits.TOO_DEEP}")
        if node.tag not in _BARE_TAGS and node.tag not in _OTHER_TAGS:
            raise self._error(
                node, f"the tag `{one_line(node.tag.replace(_STANDARD, '!!'), 60)}` is not supported"
            )
        if isinstance(node, yaml.MappingNode):
            return self._map(node, depth + 1)
        if isinstance(node, yaml.SequenceNode):
            return [self.value(item, depth + 1) for item in node.value]
        return _bare_scalar(node.value) if node.tag in _BARE_TAGS else node.value

    def _map(self, node: yaml.MappingNode, depth: int) -> LocatedMap:
        own = LocatedMap()
        inherited: list[tuple[str, Json]] = []
        own.line = node.start_mark.line + 1
        for key, item in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self._error(key, "a key is a list or a map; if it is text, put it in quotes")
            if (key.tag, key.value) == (_BARE, "<<"):
                inherited += self._merged(item, depth)
            elif key.value in own:
                raise self._error(key, f"the key `{one_line(key.value, 40)}` is given twice")
            else:
                own[key.value] = self.value(item, depth)
        for key, item in inherited:
            own.setdefault(key, item)
        return own

    def _merged(self, node: yaml.Node, depth: int) -> Iterator[tuple[str, Json]]:
        value = self.value(node, depth)
        for source in value if isinstance(value, list) else [value]:
            if not isinstance(source, dict):
                raise self._error(node, "`<<` merges only maps")
            yield from source.items()

    def _error(self, node: yaml.Node, problem: str) -> RubricError:
        return RubricError(f"{self._name}:{node.start_mark.line + 1}: {problem}")


def _bare_scalar(text: str) -> Json:
    if _NULL.fullmatch(text):
        return None
    if text.lower() in _TRUTH_WORDS:
        return Cell(text, _TRUTH_WORDS[text.lower()])
    if _WHOLE_NUMBER.fullmatch(text):
        return Cell(text, int(text, 0))
    if type(scalar := parse_scalar(text)) is str and _DECIMAL_NUMBER.fullmatch(text):
        return Cell(text, float(text))
    return scalar
