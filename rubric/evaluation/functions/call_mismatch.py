"""Says why the calls that were made are not the expected ones."""

from collections.abc import Sequence

from msgspec.structs import replace

from rubric.evaluation.descriptions import FULL_LENGTH, show
from rubric.evaluation.function import Explanation
from rubric.evaluation.functions.call_table import CallTable, MadeCall
from rubric.evaluation.functions.expected_calls import ExpectedCall
from rubric.evaluation.functions.match_values import Difference, differences
from rubric.evaluation.functions.pairing import first_out_of_order, indexes, maximum_pairing
from rubric.evaluation.redaction import truncate_name, unless_secret
from rubric.evaluation.similarity import MIN_NAME_SIMILARITY, name_similarity, similarity
from rubric.evaluation.values import ABSENT, step_of
from rubric.model.unknown import Unknown

_MAX_LISTED = 10
_MAX_COMPARED = 200


def explain_mismatch(table: CallTable, extra: bool) -> Explanation:
    """What is missing or extra whatever the uncertain calls turn out to be, or else what is out of order."""
    rows = {row: items for row, items in enumerate(table.possible) if not items & table.unread}
    limited = list(rows.values())
    paired = maximum_pairing(limited)
    missing = [row for at, row in enumerate(rows) if at not in paired]
    made = [items & table.made for items in table.possible]
    used = paired if made == limited else maximum_pairing(made)
    spare = [table.calls[at] for at in indexes(table.made - sum(1 << at for at in used.values()))]
    if missing:
        return _why_missing(table, missing, spare, extra)
    if spare and not extra:
        reason = f"{_named([call.name for call in spare])} extra"
        expected = "no other call" if table.expected else "no call"
        members = [call.member for call in spare]
        return Explanation("no_match", reason, expected, _made(spare), members[0], members)
    return _why_out_of_order(table, used, extra)


def _why_missing(table: CallTable, rows: list[int], spare: list[MadeCall], extra: bool) -> Explanation:
    missing = [table.expected[row] for row in rows]
    reason = f"{_named([call.names[0] for call in missing])} missing"
    if any(table.possible[row] for row in rows):
        reason += ", since one call cannot be counted twice"
    why = Explanation("no_match", reason, _expected(missing))
    for wanted in missing[:_MAX_LISTED]:
        if near := _nearest(table, wanted, spare):
            call, how = near
            why = replace(why, closest=f"{_made([call])}, {how}", nearest=call.member)
            spare = [other for other in spare if other is not call]
            break
    if spare and not extra:
        why = replace(why, reason=f"{reason}, and {_made(spare)} {'is' if len(spare) == 1 else 'are'} extra")
    return why


def _nearest(table: CallTable, wanted: ExpectedCall, spare: list[MadeCall]) -> tuple[MadeCall, str] | None:
    """The spare call of that tool with the fewest differences, or else one that only misspells the name."""

    def differing(call: MadeCall) -> list[Difference]:
        return [] if wanted.args is ABSENT else differences(call.args, wanted.args, table.rules)

    def distance(pair: tuple[MadeCall, list[Difference]]) -> tuple[int, float]:
        return len(pair[1]), -sum(similarity(each.found, each.accepted[0]) for each in pair[1])

    same_tool = [call for call in spare if call.name in wanted.names][:_MAX_COMPARED]
    if compared := [(call, found) for call in same_tool if (found := differing(call))]:
        call, found = min(compared, key=distance) if len(compared) > 1 else compared[0]
        return call, "where " + _listed([_difference(each) for each in found[:_MAX_LISTED]], len(found))
    for call in spare:
        is_alike = any(name_similarity(call.name, name) >= MIN_NAME_SIMILARITY for name in wanted.names)
        if is_alike and call.name not in wanted.names and not differing(call):
            return call, "whose name differs"
    return None


def _why_out_of_order(table: CallTable, used: dict[int, int], extra: bool) -> Explanation:
    needed = 0 if extra else table.made
    row = first_out_of_order(table.possible, len(table.calls), needed, table.unread) or 0
    row = min(row, len(table.expected) - 1)
    place = (
        f"{'after' if extra else 'right after'} {_expected([table.expected[row - 1]])}" if row else "first"
    )
    reason = "only the order of the calls is wrong"
    why = Explanation("out_of_order", reason, f"{_expected([table.expected[row]])} {place}")
    if row not in used:
        return why
    call = table.calls[used[row]]
    before = [table.calls[used[row - 1]].member] if row - 1 in used else []
    return replace(why, closest=_made([call]), nearest=call.member, involved=before)


def _difference(difference: Difference) -> str:
    found, accepted = difference.found, difference.accepted
    path = truncate_name(difference.path.removeprefix(".")) or "args"
    if found is ABSENT or accepted[0] is ABSENT:
        return f"`{path}` is {'missing' if found is ABSENT else 'not expected'}"
    wanted = show(accepted[0]) if len(accepted) == 1 else f"one of {show(accepted)}"
    return f"`{path}` is {unless_secret(path, show(found))} and not {unless_secret(path, wanted)}"


def _name(name: str | Unknown) -> str:
    return "(unreadable)" if isinstance(name, Unknown) else truncate_name(name, FULL_LENGTH)


def _named(names: Sequence[str | Unknown]) -> str:
    """The subject of a sentence, with its verb: ``a call to `refund` is``."""
    distinct = list(dict.fromkeys(f"`{_name(name)}`" for name in names))
    tools = _listed(distinct[:_MAX_LISTED], len(distinct))
    return f"a call to {tools} is" if len(names) == 1 else f"{len(names)} calls to {tools} are"


def _expected(calls: list[ExpectedCall]) -> str:
    def in_full(call: ExpectedCall) -> str:
        names = "|".join(map(_name, dict.fromkeys(call.names)))
        return names if call.args is ABSENT else f"{names}({show(call.args, FULL_LENGTH)})"

    return _listed(list(map(in_full, calls[:_MAX_LISTED])), len(calls))


def _made(calls: list[MadeCall]) -> str:
    def in_full(call: MadeCall) -> str:
        step = step_of(call.member.event)
        return f"{_name(call.name)}({show(call.args, FULL_LENGTH)})" + f" at step {step}" * (step is not None)

    return _listed(list(map(in_full, calls[:_MAX_LISTED])), len(calls))


def _listed(shown: list[str], count: int) -> str:
    return ", ".join(shown) + f" and {count - len(shown)} more" * (count > len(shown))
