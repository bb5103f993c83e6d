"""Reads the `expected` argument of `matches_calls`.

Anything that is not clearly a call is rejected. It could leave arguments unchecked, or match nothing
and so pass under `not`.
"""

from collections.abc import Iterator

import msgspec

from rubric.evaluation.descriptions import show
from rubric.evaluation.functions.match_rules import MatchRules
from rubric.evaluation.functions.match_values import NAN_EXPECTED, NO_ALTERNATIVE
from rubric.evaluation.text import is_blank
from rubric.evaluation.values import ABSENT, TYPE_MISMATCH, kind_of
from rubric.language import syntax as ast
from rubric.language.mistakes import Mistake
from rubric.language.shapes import Kind, Shape
from rubric.model.unknown import Unknown, merge
from rubric.support.jsontext import Json, JsonObject

_KEYS = ("name", "args")
_FORM = 'a name or `{"name": …, "args": {…}}`'
_HINT = f"an expected call is {_FORM}"


class ExpectedCall(msgspec.Struct, frozen=True):
    """The accepted names of a call, and its `args` as they were written, or `ABSENT` if any will do."""

    names: list[str]
    args: Json


def read_expected(expected: Json, rules: MatchRules) -> list[ExpectedCall] | Unknown:
    """The expected calls, or the error that makes them unusable. One map is read as a list of one."""
    if type(expected) is dict:
        expected = [expected]
    if type(expected) is not list:
        return Unknown(TYPE_MISMATCH, f"the expected calls are {kind_of(expected)}, but a list is needed")
    calls = []
    for number, item in enumerate(expected, 1):
        call = item if type(item) is dict else {"name": item}
        if (fault := _fault(call, rules)) is not None:
            return fault
        if problem := _problem(item, rules):
            return Unknown(TYPE_MISMATCH, f"expected call {number} {problem}; it must be {_FORM}")
        calls.append(ExpectedCall(list(map(str, rules.accepted(call["name"]))), call.get("args", ABSENT)))
    return calls


def _fault(collection: JsonObject | list[Json], rules: MatchRules) -> Unknown | None:
    """Finds a value, at any depth, that can match nothing. It is reported even if nothing is compared."""
    faults = []
    for value in collection.values() if isinstance(collection, dict) else collection:
        kind = type(value)
        if kind is str:
            continue
        if kind is list and not value and rules.alternatives and type(collection) is dict:
            faults.append(NO_ALTERNATIVE)
        elif kind is list or kind is dict:
            if (fault := _fault(value, rules)) is not None:
                faults.append(fault)
        elif kind is Unknown or value != value:
            faults.append(value if kind is Unknown else NAN_EXPECTED)
    return merge(faults) if faults else None


def _problem(item: Json, rules: MatchRules) -> str | None:
    if isinstance(item, str):
        item = {"name": item}
    if type(item) is not dict:
        return f"is {kind_of(item)}"
    for key in item:
        if key not in _KEYS:
            return f"has the key {show(key)}"
    if "name" not in item:
        return "has no `name`"
    for name in rules.accepted(item["name"]):
        if not isinstance(name, str):
            return f"has {kind_of(name)} as its `name`"
        if is_blank(name):
            return "has a blank name"
    for args in rules.accepted(item.get("args", {})):
        if type(args) is not dict:
            return f"has {kind_of(args)} as its `args`"
    return None


def expected_mistakes(call: ast.Call, shapes: dict[ast.Expression, Shape]) -> Iterator[Mistake]:
    """What `read_expected` would refuse, as far as it is written out in the call."""
    expected = call.arguments[1]
    shape = shapes[expected]
    if shape.kind not in (Kind.ANY, Kind.LIST, Kind.MAP, Kind.VALUES):
        message = f"`{call.function.text}` needs a list as `expected`, found {shape.kind.value}"
        yield Mistake(message, expected.span, f"write `[…]`, in which each call is {_FORM}")
    elif isinstance(expected, ast.ListOf | ast.MapOf):
        may_list = any(option.name.text == "alternatives" for option in call.options)
        for item in expected.items if isinstance(expected, ast.ListOf) else [expected]:
            if isinstance(item, ast.MapOf):
                yield from _map_mistakes(item, shapes, may_list)
            elif (kind := shapes[item].alone().kind) not in (Kind.ANY, Kind.TEXT, Kind.MAP):
                yield Mistake(f"this expected call is {kind.value}", item.span, _HINT)


def _map_mistakes(item: ast.MapOf, shapes: dict[ast.Expression, Shape], may_list: bool) -> Iterator[Mistake]:
    keys = [key.value if isinstance(key, ast.Literal) else None for key in item.keys]
    for key, node, value in zip(keys, item.keys, item.values, strict=True):
        needed, kind = Kind.TEXT if key == "name" else Kind.MAP, shapes[value].alone().kind
        if key is not None and key not in _KEYS:
            yield Mistake(f"an expected call has no key `{key}`", node.span, _HINT)
        elif key and kind not in (needed, Kind.ANY) and not (may_list and kind in (Kind.LIST, Kind.VALUES)):
            yield Mistake(f"`{key}` needs {needed.value}, found {kind.value}", value.span, _HINT)
    if all(key == "args" for key in keys):
        yield Mistake("this expected call has no `name`", item.span, _HINT)
