"""`in_order`: one event from each group, at strictly increasing steps or turns."""

import math
from collections.abc import Sequence

from rubric.evaluation.descriptions import describe, event_label
from rubric.evaluation.frame import Frame
from rubric.evaluation.function import Explanation, Function
from rubric.evaluation.values import TYPE_MISMATCH, Member, Truth, is_finite, position, step_of
from rubric.language.meanings import RequiresMembers
from rubric.language.mistakes import Mistake
from rubric.language.signatures import Parameter, Signature, Takes
from rubric.language.syntax import Call, Literal
from rubric.model.unknown import Unknown, merge

_ORDERS = ("step", "turn")
_BAD_ORDER = '`by` must be "step" or "turn"'
_NO_TURN = Unknown("no_turn", "the dump does not record the turn of these events")


def in_order(frame: Frame, *groups: list[Member], by: str = "step") -> Truth:
    if by not in _ORDERS:
        return Unknown(TYPE_MISMATCH, _BAD_ORDER)
    chain = _earliest_chain([[member for member in group if member.doubt is None] for group in groups], by)
    if len(chain) == len(groups):
        frame.witnesses += chain
        return True
    causes = (cause for group in groups for member in group for cause in (member.doubt, _place(member, by)))
    doubts = [cause for cause in causes if isinstance(cause, Unknown)]
    return merge(doubts) if doubts and all(_may_hold(groups, order) for order in {"step", by}) else False


def _place(member: Member, by: str) -> float | Unknown:
    """The event's step or turn. An effect has a turn only if it has a field of that name."""
    event = member.event
    if by == "step":
        return position(event, "step") if (step := step_of(event)) is None else step
    turn = event.fields.get("turn", event.turn) if event else None
    return turn if is_finite(turn) or type(turn) is Unknown else _NO_TURN


def _may_hold(groups: Sequence[list[Member]], by: str) -> bool:
    return len(_earliest_chain(groups, by, optimistic=True)) == len(groups)


def _earliest_chain(groups: Sequence[list[Member]], by: str, optimistic: bool = False) -> list[Member]:
    """The earliest member of each group that follows the one before, for as many groups as have one.

    If `optimistic`, a member whose place is uncertain is assumed to fit.
    """
    chain: list[Member] = []
    reached = -math.inf
    for group in groups:
        places = [(_place(member, by), member) for member in group]
        if optimistic and (
            unplaced := [member for at, member in places if not is_finite(at) or _is_unreadable(member)]
        ):
            chain.append(unplaced[0])
            continue
        later = [(at, member) for at, member in places if is_finite(at) and at > reached]
        if not later:
            break
        reached, member = min(later, key=lambda pair: pair[0])
        chain.append(member)
    return chain


def _is_unreadable(member: Member) -> bool:
    """Content that could not be read may hide several events."""
    return member.event is not None and member.event.doubt is not None


def _explain(_: Frame, *groups: list[Member], by: str = "step") -> Explanation:
    order = "step" if _may_hold(groups, by) else by
    chain = _earliest_chain(groups, order, optimistic=True)
    failed_group = len(chain) + 1

    def place(member: Member) -> float:
        return at if is_finite(at := _place(member, order)) else 0

    nearest = max(groups[failed_group - 1], key=place)
    reached = max(map(place, chain), default=0)
    reason = f"no event in argument {failed_group} comes after one in argument {failed_group - 1}"
    if order == "turn" and place(nearest) == reached and chain:
        pair = (max(chain, key=place).event, nearest.event)
        if pair[0] is not pair[1]:
            names = " and ".join(f"`{event_label(event)}`" for event in pair if event)
            reason = f"{names} were sent together, in the same turn"
    return Explanation(
        "out_of_order",
        reason,
        f"an event in argument {failed_group} after {order} {reached}",
        describe(nearest),
        nearest,
        chain,
    )


def _validate(call: Call, _: object) -> list[Mistake]:
    return [
        Mistake(_BAD_ORDER, option.value.span, 'with "turn", calls that were sent together are not in order')
        for option in call.options
        if option.name.text == "by"
        and isinstance(option.value, Literal)
        and option.value.value not in _ORDERS
    ]


IN_ORDER = Function(
    Signature(
        "in_order",
        "True if each argument has an event that comes strictly after one from the previous argument.",
        (Parameter("first", Takes.EVENTS), Parameter("then", Takes.EVENTS)),
        (
            Parameter(
                "by", Takes.TEXT, '`"step"`, the default, or `"turn"`: calls sent together are in no order.'
            ),
        ),
        repeats=True,
        validate=_validate,
        meaning=RequiresMembers(),
    ),
    in_order,
    explain=_explain,
)
