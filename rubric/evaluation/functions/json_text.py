"""`json` and `is_json`: parsing text as JSON."""

import re
from json import JSONDecoder

from rubric.evaluation.descriptions import show
from rubric.evaluation.frame import Frame
from rubric.evaluation.function import Explanation, Function
from rubric.evaluation.values import Truth
from rubric.inputs import limits
from rubric.language.mistakes import Mistake
from rubric.language.shapes import Kind, Shape
from rubric.language.signatures import Parameter, Signature, Takes
from rubric.language.syntax import Call, Expression
from rubric.model.unknown import Unknown
from rubric.support import jsontext

_FENCED = re.compile(r"\s*+(`{3,9}+|~{3,9}+)[ \t]*+(?:json[c5]?\b)?(.*)\1", re.DOTALL | re.IGNORECASE)


def _unfenced(text: str) -> str:
    fenced = _FENCED.fullmatch(text.rstrip())
    return fenced[2] if fenced else text


def json(_: Frame, text: object) -> object:
    if type(text) is not str:
        return text
    try:
        value = jsontext.loads(_unfenced(text))
    except ValueError:
        return Unknown("unreadable_content", f"{show(text, 60)} is not JSON")
    if len(text) > 2 * limits.NESTING and type(value) in (list, dict) and limits.too_deep(value):
        return Unknown("unreadable_content", f"{show(text, 60)} is {limits.TOO_DEEP}")
    return value


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not allowed")


_decode_strictly = JSONDecoder(parse_constant=_refuse_constant, parse_int=str).decode


def _syntax_error(text: str) -> str | None:
    try:
        _decode_strictly(_unfenced(text))
    except ValueError as error:
        return str(error)
    except RecursionError:
        pass
    return None


def is_json(frame: Frame, text: str) -> Truth:
    if _syntax_error(text):
        return False
    # Text that is too deep to read may be JSON or not.
    return value if type(value := json(frame, text)) is Unknown else True


def _explain(_: Frame, text: str) -> Explanation:
    cause = _syntax_error(text) or ""
    return Explanation(
        "not_met", f"the text is not JSON ({cause[:1].lower()}{cause[1:]})", "JSON", show(text)
    )


def _validate(call: Call, shapes: dict[Expression, Shape]) -> list[Mistake]:
    kind = shapes[call.arguments[0]].alone().kind
    if kind in (Kind.TEXT, Kind.ANY):
        return []
    hint = "give it one text, such as `final.text`, or `.result` inside a `where`"
    return [Mistake(f"`json` needs text, found {kind.value}", call.arguments[0].span, hint)]


JSON = Function(
    Signature(
        "json",
        "Parses a text as JSON, with or without a code fence. Any other text is an error.",
        (Parameter("text", Takes.DATA),),
        returns=lambda shapes: Shape(Kind.ANY, stream=shapes[0].stream),
        validate=_validate,
    ),
    json,
)
IS_JSON = Function(
    Signature(
        "is_json",
        "True if the text is strict JSON, with or without a code fence.",
        (Parameter("text", Takes.TEXT),),
    ),
    is_json,
    explain=_explain,
)
