"""The functions that measure, cut, change and test one text."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import islice

from rubric.evaluation.descriptions import show
from rubric.evaluation.frame import Frame
from rubric.evaluation.function import Explanation, Function
from rubric.evaluation.functions.regex import bad_pattern, pattern_mistakes
from rubric.evaluation.functions.searching import BLANK
from rubric.evaluation.sizes import TOO_LARGE
from rubric.evaluation.values import Member, Members, Truth
from rubric.language import limits
from rubric.language.mistakes import Mistake
from rubric.language.shapes import Kind, Shape
from rubric.language.signatures import Parameter, Signature, Takes, one, several
from rubric.language.syntax import Call, Literal
from rubric.model.unknown import Unknown
from rubric.support.patterns import BadPatternError, compile_extractor
from rubric.support.redaction import redact

_LINE_BREAK = re.compile(r"\r\n?|\n")
_extractor = lru_cache(maxsize=1024)(compile_extractor)


def _as_members(parts: Iterable[str]) -> Members:
    members = list(map(Member, islice(parts, limits.BUILT_ITEMS + 1)))
    return TOO_LARGE if len(members) > limits.BUILT_ITEMS else members


def _within_limit(text: str) -> str | Unknown:
    return TOO_LARGE if len(text) > limits.BUILT_CHARACTERS else text


def words(_: Frame, text: str) -> Members:
    return _as_members(text.split(maxsplit=limits.BUILT_ITEMS))


def lines(_: Frame, text: str) -> Members:
    parts = _LINE_BREAK.split(text, maxsplit=limits.BUILT_ITEMS)
    return _as_members(parts if parts[-1] else parts[:-1])


def split(_: Frame, text: str, separator: str) -> Members:
    return _as_members(text.split(separator, limits.BUILT_ITEMS)) if separator else BLANK


def extract(_: Frame, text: str, pattern: str) -> Members:
    if not pattern:
        return BLANK
    try:
        return _as_members(_extractor(pattern)(text))
    except BadPatternError as error:
        return bad_pattern(error)


def trim(_: Frame, text: str) -> str:
    return text.strip()


def lower(_: Frame, text: str) -> str | Unknown:
    return _within_limit(text.lower())


def upper(_: Frame, text: str) -> str | Unknown:
    return _within_limit(text.upper())


def replace(_: Frame, text: str, old: str, new: str) -> str | Unknown:
    if not old:
        return BLANK
    if len(text) + text.count(old) * (len(new) - len(old)) > limits.BUILT_CHARACTERS:
        return TOO_LARGE
    return text.replace(old, new)


def starts_with(_: Frame, text: str, prefix: str) -> Truth:
    return text.startswith(prefix) if prefix else BLANK


def ends_with(_: Frame, text: str, suffix: str) -> Truth:
    return text.endswith(suffix) if suffix else BLANK


def _explain_start(_: Frame, text: str, prefix: str) -> Explanation:
    expected = f"start with {show(prefix)}"
    return Explanation("no_match", f"the text does not {expected}", f"to {expected}", show(text))


def _explain_end(_: Frame, text: str, suffix: str) -> Explanation:
    # Redact before cutting: the end of a credential is no longer recognised.
    expected, text = f"end with {show(suffix)}", redact(text)
    ending = text if len(text) <= 100 else "…" + "".join(text[-100:].split(maxsplit=1)[1:])
    return Explanation("no_match", f"the text does not {expected}", f"to {expected}", show(ending))


def _empty_text_mistakes(call: Call, _: object) -> list[Mistake]:
    match call.arguments:
        case [_, Literal(value="", span=span), *_]:
            return [Mistake("the text to look for is empty", span, "give at least one character")]
    return []


def _signature(name: str, help: str, returns: Callable[[list[Shape]], Shape], *others: str) -> Signature:
    parameters = tuple(Parameter(parameter, Takes.TEXT) for parameter in ("text", *others))
    return Signature(name, help, parameters, returns=returns, validate=_empty_text_mistakes)


_TEXT, _TEXTS, _TRUTH = one(Kind.TEXT), several(Kind.TEXT), lambda _: Shape(Kind.TRUTH)

TEXT_FUNCTIONS = (
    Function(_signature("words", "Splits the text at whitespace.", _TEXTS), words),
    Function(_signature("lines", "Splits the text into lines, including blank ones.", _TEXTS), lines),
    Function(
        _signature("split", "Splits the text at each separator, keeping empty parts.", _TEXTS, "separator"),
        split,
    ),
    Function(
        Signature(
            "extract",
            "Returns every match of the RE2 pattern, or of its first group if it has one.",
            (Parameter("text", Takes.TEXT), Parameter("pattern", Takes.TEXT)),
            returns=_TEXTS,
            validate=pattern_mistakes,
        ),
        extract,
    ),
    Function(_signature("trim", "Removes whitespace from both ends of the text.", _TEXT), trim),
    Function(_signature("lower", "Converts the text to lower case.", _TEXT), lower),
    Function(_signature("upper", "Converts the text to upper case.", _TEXT), upper),
    Function(_signature("replace", "Replaces every `old` with `new`.", _TEXT, "old", "new"), replace),
    Function(
        _signature("starts_with", "True if the text starts with exactly this prefix.", _TRUTH, "prefix"),
        starts_with,
        explain=_explain_start,
    ),
    Function(
        _signature("ends_with", "True if the text ends with exactly this suffix.", _TRUTH, "suffix"),
        ends_with,
        explain=_explain_end,
    ),
)
