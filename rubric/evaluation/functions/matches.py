"""`matches`: a value has the expected shape and content."""

from rubric.evaluation.descriptions import show
from rubric.evaluation.frame import Frame
from rubric.evaluation.function import Explanation, Function
from rubric.evaluation.functions.match_rules import MATCH_OPTIONS, MatchRules
from rubric.evaluation.functions.match_values import differences, is_accepted
from rubric.evaluation.redaction import truncate_name, unless_secret
from rubric.evaluation.values import ABSENT, Truth
from rubric.language.meanings import SubsetMatch
from rubric.language.mistakes import Mistake
from rubric.language.shapes import Kind, Shape
from rubric.language.signatures import Parameter, Signature, Takes
from rubric.language.syntax import Call, Expression
from rubric.model.unknown import Unknown
from rubric.support.jsontext import Json


def matches(_: Frame, actual: Json, expected: Json, **options: Json) -> Truth:
    return is_accepted(actual, expected, MatchRules(**options))


def _explain(_: Frame, actual: Json, expected: Json, **options: Json) -> Explanation:
    first = differences(actual, expected, MatchRules(**options))[0]
    path, accepted = truncate_name(first.path.removeprefix(".")), first.accepted
    prefix = f"{path} = " if path else ""
    wanted = show(accepted[0]) if len(accepted) == 1 else f"one of {show(accepted)}"
    wanted, found = prefix + unless_secret(path, wanted), prefix + unless_secret(path, show(first.found))
    return Explanation(
        "no_match", f"the values differ at `{path}`" if path else "the values differ", wanted, found
    )


def _closeness(actual: Json, expected: Json, **options: Json) -> float:
    known = {
        name: value for name, value in options.items() if value is not ABSENT and type(value) is not Unknown
    }
    return -len(differences(actual, expected, MatchRules(**known)))


def _validate(call: Call, shapes: dict[Expression, Shape]) -> list[Mistake]:
    actual, expected = (shapes[argument].alone() for argument in call.arguments)
    if actual.is_many and expected.kind not in (Kind.LIST, Kind.ANY) and not expected.is_many:
        message = f"this matches {actual.kind.value} against {expected.kind.value}"
        return [
            Mistake(message, call.arguments[0].span, "test each one: `exists(calls where matches(.args, …))`")
        ]
    return []


MATCHES = Function(
    Signature(
        "matches",
        "True if the values match. A map may have extra keys, but lists must have the same length.",
        (Parameter("actual", Takes.DATA), Parameter("expected", Takes.DATA)),
        MATCH_OPTIONS,
        validate=_validate,
        meaning=SubsetMatch(allowed_options=("unordered",)),
    ),
    matches,
    explain=_explain,
    closeness=_closeness,
)
