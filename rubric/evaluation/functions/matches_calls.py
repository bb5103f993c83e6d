"""`matches_calls`: the calls are the expected ones, one to one."""

from functools import partial

from rubric.evaluation.frame import Frame
from rubric.evaluation.function import Explanation, Function, Refuted
from rubric.evaluation.functions.call_mismatch import explain_mismatch
from rubric.evaluation.functions.call_table import CallTable, read_calls
from rubric.evaluation.functions.expected_calls import expected_mistakes, read_expected
from rubric.evaluation.functions.match_rules import MATCH_OPTIONS, MatchRules
from rubric.evaluation.functions.pairing import can_pair, first_out_of_order, maximum_pairing
from rubric.evaluation.values import Member, Truth, doubts_of, merge_unknowns
from rubric.language.meanings import ExpectedCalls
from rubric.language.mistakes import Mistake
from rubric.language.shapes import Kind, Shape
from rubric.language.signatures import Parameter, Signature, Takes
from rubric.language.syntax import Call, Expression
from rubric.model.unknown import Unknown, merge
from rubric.support.jsontext import Json


def matches_calls(
    frame: Frame,
    members: list[Member],
    expected: Json,
    ordered: bool = True,
    extra: bool = False,
    **options: Json,
) -> Truth | Refuted:
    table = _table(members, expected, options)
    if isinstance(table, Unknown):
        return table
    needed = 0 if extra else table.made
    # Unless others are allowed, a possible call may be one too many.
    doubts = [] if extra else doubts_of([call.member for call in table.calls])
    if not doubts and _fits(table, table.certain, ordered, needed):
        frame.witnesses += [table.calls[at].member for at in sorted(maximum_pairing(table.certain).values())]
        return True
    doubts += table.doubts
    if doubts and _fits(table, table.possible, ordered, needed, table.unread):
        return merge(doubts)
    return Refuted(partial(explain_mismatch, table, extra))


def _fits(table: CallTable, rows: list[int], ordered: bool, needed: int, unlimited: int = 0) -> bool:
    if not all(rows):
        return False
    if ordered:
        return first_out_of_order(rows, len(table.calls), needed, unlimited) is None
    return can_pair(rows, needed, unlimited)


def _table(members: list[Member], expected: Json, options: dict[str, Json]) -> CallTable | Unknown:
    rules = MatchRules(**options)
    wanted, calls = read_expected(expected, rules), read_calls(members)
    if isinstance(wanted, Unknown) or isinstance(calls, Unknown):
        return merge_unknowns(wanted, calls)
    return CallTable(calls, wanted, rules)


def _explain(
    _: Frame,
    members: list[Member],
    expected: Json,
    ordered: bool = True,
    extra: bool = False,
    **options: Json,
) -> Explanation:
    table = _table(members, expected, options)
    assert not isinstance(table, Unknown)
    return explain_mismatch(table, extra)


def _validate(call: Call, shapes: dict[Expression, Shape]) -> list[Mistake]:
    mistakes = list(expected_mistakes(call, shapes))
    calls = call.arguments[0]
    member = shapes[calls].one()
    is_message = member.kind is Kind.EVENT and member.stream not in ("calls", "effects", "transcript")
    if is_message or shapes[calls].kind is Kind.MAP or member.kind not in (Kind.EVENT, Kind.MAP, Kind.ANY):
        hint = "give whole calls, such as `calls` or `calls where .ok`"
        mistakes.append(Mistake(f"`{call.function.text}` needs calls as `calls`", calls.span, hint))
    options = {option.name.text: option for option in call.options}
    if "unordered" in options and "ordered" not in options:
        message = "`unordered` applies to lists inside arguments, not to the order of the calls"
        hint = "add `ordered=false` or `ordered=true`"
        mistakes.append(Mistake(message, options["unordered"].name.span, hint, "warning"))
    return mistakes


MATCHES_CALLS = Function(
    Signature(
        "matches_calls",
        "True if the calls match the expected ones, one to one: each a name or a map of `name` and `args`.",
        (Parameter("calls", Takes.COLLECTION), Parameter("expected", Takes.DATA)),
        (
            Parameter(
                "ordered", Takes.FLAG, "The calls must be in the expected order, unless this is `false`."
            ),
            Parameter("extra", Takes.FLAG, "Other calls may come before, between and after them."),
            *MATCH_OPTIONS,
        ),
        validate=_validate,
        meaning=ExpectedCalls(optional_keys="missing"),
    ),
    matches_calls,
    explain=_explain,
    explains_empty=True,
)
