"""`regex`: some value matches a pattern, in linear time."""

from collections.abc import Callable
from functools import lru_cache

from rubric.evaluation.descriptions import describe, show
from rubric.evaluation.frame import Frame
from rubric.evaluation.function import Explanation, Function
from rubric.evaluation.functions.searching import BLANK, any_scalar, blank_text_mistakes
from rubric.evaluation.redaction import truncate
from rubric.evaluation.text import as_text
from rubric.evaluation.values import Member, Truth
from rubric.language.meanings import ValueSearch
from rubric.language.mistakes import Mistake
from rubric.language.signatures import Parameter, Signature, Takes
from rubric.language.syntax import Call, Literal
from rubric.model.unknown import Unknown
from rubric.support.patterns import BadPatternError, compile_pattern


def regex(frame: Frame, values: list[Member], pattern: str) -> Truth:
    test = pattern_test(pattern)
    return test if isinstance(test, Unknown) else any_scalar(frame, values, test)


@lru_cache(maxsize=1024)
def pattern_test(pattern: str) -> Callable[[object], bool] | Unknown:
    """A test of whether a scalar has a match for the RE2 pattern. Unknown if that is empty or invalid."""
    if not pattern:
        return BLANK
    try:
        search = compile_pattern(pattern)
    except BadPatternError as error:
        return bad_pattern(error)
    return lambda value: value is not None and search(as_text(value))


def bad_pattern(error: BadPatternError) -> Unknown:
    return Unknown("bad_pattern", f"bad pattern: {truncate(str(error))}")


def _expects(_: list[Member], pattern: str) -> str:
    return f"a match for {show(pattern)}"


def _explain(_: Frame, values: list[Member], pattern: str) -> Explanation:
    reason = f"no value matches {show(pattern)}"
    return Explanation("no_match", reason, _expects(values, pattern), describe(values[-1]), values[-1])


def pattern_mistakes(call: Call, _: object) -> list[Mistake]:
    """The errors in a literal pattern that is the second argument."""
    match call.arguments[1]:
        case Literal(value=""):
            return blank_text_mistakes(call)
        case Literal(value=str(pattern), span=span) if isinstance(fault := pattern_test(pattern), Unknown):
            return [
                Mistake(fault.reason, span, "patterns use RE2 syntax, without look-around or back-references")
            ]
    return []


REGEX = Function(
    Signature(
        "regex",
        "True if any value contains a match for the RE2 pattern. Start it with `(?i)` to ignore case.",
        (Parameter("values", Takes.VALUES), Parameter("pattern", Takes.TEXT)),
        validate=pattern_mistakes,
        meaning=ValueSearch("pattern"),
    ),
    regex,
    explain=_explain,
    expects=_expects,
)
