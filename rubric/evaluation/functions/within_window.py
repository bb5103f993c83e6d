"""`within_window`: some event lies within bounds of time or steps."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from rubric.evaluation.descriptions import location
from rubric.evaluation.frame import Frame
from rubric.evaluation.function import Explanation, Function
from rubric.evaluation.values import TYPE_MISMATCH, Axis, Member, Truth, WindowBound, position, step_of
from rubric.language import syntax as ast
from rubric.language.meanings import EventWindow
from rubric.language.mistakes import Mistake
from rubric.language.signatures import Parameter, Signature, Takes
from rubric.model.episode import Event
from rubric.model.unknown import Unknown, merge
from rubric.transcripts.clock import MAX_SKEW_SECONDS

# Bounds are inclusive, and 0.3 - 0.1 must not fall outside 0.2.
_TOLERANCE = 1e-9
_START = Member(None, Event("the start", {"time": 0, "step": 0}))
_BEFORE_START = Unknown("no_clock", "an event's time is before the episode's start")
_REVERSED = "the window's `min` is greater than its `max`"


class _PositionedMember(NamedTuple):
    """A member with its position on each of the window's axes."""

    at: tuple[float, ...]
    member: Member


class _Window(NamedTuple):
    """The bounds on each axis. There are two axes if one bound is a duration and the other is in steps."""

    axes: tuple[Axis, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]

    def distance(self, event: _PositionedMember, anchor: _PositionedMember) -> float:
        gaps = (at - start for at, start in zip(event.at, anchor.at, strict=True))
        return max(
            max(low - gap, gap - high) for low, gap, high in zip(self.low, gaps, self.high, strict=True)
        )


def _window(low: WindowBound | None, high: WindowBound | None, anchored: bool) -> _Window:
    axes = tuple(dict.fromkeys(bound.axis for bound in (high, low) if bound))
    earliest = 0 if anchored else -math.inf
    return _Window(
        axes,
        tuple(low.amount if low and low.axis == axis else earliest for axis in axes),
        tuple(high.amount if high and high.axis == axis else math.inf for axis in axes),
    )


def within_window(
    frame: Frame, events: list[Member], after: list[Member] | None = None, **bounds: WindowBound
) -> Truth:
    low, high = bounds.get("min"), bounds.get("max")
    if low and high and low.axis == high.axis and low.amount > high.amount:
        return Unknown(TYPE_MISMATCH, _REVERSED)
    window = _window(low, high, after is not None)
    starts = [_START] if after is None else after
    placed, unplaced = _with_positions(events, window)
    if after is None and "time" in window.axes and not (low and low.axis == "time"):
        # A negative time comes from a wrong clock, and would be inside any `max`.
        axis = window.axes.index("time")
        unplaced += [_BEFORE_START for event in placed if event.at[axis] < -MAX_SKEW_SECONDS]
        placed = [event for event in placed if event.at[axis] >= -MAX_SKEW_SECONDS]
    anchors, unplaced_anchors = _with_positions(starts, window)
    certain = [anchor for anchor in anchors if anchor.member.doubt is None]
    for event, anchor in _pairs_in_window(
        [event for event in placed if event.member.doubt is None], certain, window
    ):
        frame.witnesses += [event] if anchor is _START else [anchor, event]
        return True
    doubts = (unplaced if starts else []) + (unplaced_anchors if events else [])
    for pair in _pairs_in_window(placed, anchors, window):
        doubts += [member.doubt for member in pair if member.doubt is not None]
    return merge(doubts) if doubts else False


def _with_positions(members: list[Member], window: _Window) -> tuple[list[_PositionedMember], list[Unknown]]:
    """The members that have a position, sorted by it, and the reasons why the others have none."""
    placed, unplaced = [], []
    for member in members:
        at = [position(member.event, axis) for axis in window.axes]
        if unknowns := [cause for cause in at if isinstance(cause, Unknown)]:
            unplaced.append(merge(unknowns if member.doubt is None else [member.doubt, *unknowns]))
        else:
            placed.append(
                _PositionedMember(tuple(number for number in at if not isinstance(number, Unknown)), member)
            )
    return sorted(placed, key=lambda each: (each.at, step_of(each.member.event) or 0)), unplaced


def _pairs_in_window(
    events: list[_PositionedMember], anchors: list[_PositionedMember], window: _Window
) -> Iterator[tuple[Member, Member]]:
    """Each event that is in the window of some anchor, with one such anchor."""
    positions = [anchor.at[0] for anchor in anchors]
    for event in events:
        for index in range(bisect_left(positions, event.at[0] - window.high[0] - _TOLERANCE), len(anchors)):
            anchor = anchors[index]
            if event.at[0] - anchor.at[0] < window.low[0] - _TOLERANCE:
                break
            if window.distance(event, anchor) <= _TOLERANCE and _may_follow(event, anchor, window):
                yield event.member, anchor.member
                break


def _may_follow(event: _PositionedMember, anchor: _PositionedMember, window: _Window) -> bool:
    """No event follows itself, and where a coarse clock cannot order two events, their steps do."""
    if (same := event.member.event) is anchor.member.event:
        # Content that could not be read may hide several events.
        return same is not None and same.doubt is not None
    step, anchor_step = step_of(event.member.event), step_of(anchor.member.event)
    if event.at != anchor.at or window.low[0] < 0 or step is None or anchor_step is None:
        return True
    return step >= anchor_step


def _format_amount(amount: float, axis: Axis) -> str:
    return f"{round(amount, 3):.15g}" + ("s" if axis == "time" else " step" if amount == 1 else " steps")


def _expects(_: list[Member], after: list[Member] | None = None, **bounds: WindowBound) -> str:
    words = {"min": "at least", "max": "at most"}
    limits = " and ".join(
        f"{word} {_format_amount(*bounds[name])}" for name, word in words.items() if name in bounds
    )
    return f"{limits} after {'the start' if after is None else 'an event in `after`'}"


def _explain(
    _: Frame, events: list[Member], after: list[Member] | None = None, **bounds: WindowBound
) -> Explanation:
    why = Explanation("outside_window", "no event is inside the window", _expects(events, after, **bounds))
    window = _window(bounds.get("min"), bounds.get("max"), after is not None)
    anchors = _with_positions([_START] if after is None else after, window)[0]
    positions = [anchor.at[0] for anchor in anchors]
    pairs = [
        (event, anchor)
        for event in _with_positions(events, window)[0]
        for index in [bisect_left(positions, event.at[0] - max(window.low[0], 0))]
        for anchor in anchors[max(0, index - 2) : index + 2]
        if anchor.member.event is not event.member.event
    ]
    if not pairs:
        return replace(why, closest="no other event in `after` to count from")
    event, anchor = min(pairs, key=lambda pair: window.distance(*pair))
    gaps = " and ".join(
        _format_amount(a - b, axis) for a, b, axis in zip(event.at, anchor.at, window.axes, strict=True)
    )
    origin = "" if anchor.member is _START else f", counted from the event{location(anchor.member.event)}"
    return replace(why, closest=f"{gaps}{location(event.member.event)}{origin}", nearest=event.member)


def _validate(call: ast.Call, _: object) -> list[Mistake]:
    given = {option.name.text: option.value for option in call.options}
    if "min" not in given and "max" not in given:
        return [Mistake("this window has no bound", call.span, "add `max=15m`, `min=90s` or `max=3 steps`")]
    low, high = _constant_bound(given.get("min")), _constant_bound(given.get("max"))
    if low and high and low.axis == high.axis and low.amount > high.amount:
        return [Mistake(_REVERSED, given["min"].span, "swap them")]
    return []


def _constant_bound(node: ast.Expression | None) -> WindowBound | None:
    match node:
        case ast.Literal(value=int(amount) | float(amount)):
            return WindowBound(amount, "time")
        case ast.Steps(amount=ast.Literal(value=int(amount) | float(amount))):
            return WindowBound(amount, "step")
    return None


WITHIN_WINDOW = Function(
    Signature(
        "within_window",
        "True if any event is within the inclusive bounds, measured from the start or an event in `after`.",
        (Parameter("events", Takes.EVENTS),),
        (
            Parameter(
                "min", Takes.BOUND, "The lower bound: `90s`, `15m`, `2h`, a number of seconds, or `3 steps`."
            ),
            Parameter(
                "max", Takes.BOUND, "The upper bound: `90s`, `15m`, `2h`, a number of seconds, or `3 steps`."
            ),
            Parameter("after", Takes.EVENTS, "Count from any of these events instead of from the start."),
        ),
        validate=_validate,
        meaning=EventWindow(earliest="min", latest="max", anchor="after"),
    ),
    within_window,
    explain=_explain,
    expects=_expects,
)
