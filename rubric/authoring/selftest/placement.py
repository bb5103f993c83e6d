"""The mutations that test what a check says about when events happen, and how often.

Each breaks a rule that the check states. What it allows, as with `ordered=false`, is not mutated.
"""

from collections.abc import Container, Iterator
from itertools import pairwise

from rubric.authoring.selftest import mutation_operators as operators
from rubric.authoring.selftest.evidence import evidence_of
from rubric.authoring.selftest.mutation_operators import Mutation
from rubric.evaluation.frame import UNBOUND, Frame
from rubric.evaluation.rulebook import Rulebook
from rubric.language import syntax as ast
from rubric.language.meanings import EventWindow, ExpectedCalls, RequiresMembers
from rubric.language.reads import reach
from rubric.model.episode import Event
from rubric.model.unknown import Unknown
from rubric.scoring.checks import CheckGrading


def placement_mutations(
    rulebook: Rulebook, check: CheckGrading, in_use: Container[Event]
) -> Iterator[Mutation]:
    """`in_use` has the evidence of all the checks. Only those events are changed."""
    program, frame, evidence = rulebook.program, check.applied.frame.fork(), evidence_of(rulebook, check)
    for call in reach(program, check.applied.check.node.expression):
        if not isinstance(call, ast.Call):
            continue
        meaning = program.meaning(call)
        if not isinstance(meaning, EventWindow | ExpectedCalls | RequiresMembers):
            continue
        # The call may read the variable of a quantifier that had no iteration.
        variables = rulebook.reads.of(call).variables
        if any(frame.variables[rulebook.compiler.slot(name)] is UNBOUND for name in variables):
            continue
        groups = call.arguments if isinstance(meaning, RequiresMembers) else call.arguments[:1]
        events = [event for group in groups for event in _events(rulebook, group, frame) if event in in_use]
        used = [event for event in evidence if event in events]
        if used and isinstance(meaning, EventWindow):
            yield from _past_bounds(rulebook, call, meaning, frame, events)
            continue
        calls = [event for event in used if event.stream == "calls"]
        options = {option.name.text: rulebook.compiler.data(option.value)(frame) for option in call.options}
        if calls and isinstance(meaning, ExpectedCalls):
            if _holds(rulebook, call, frame):
                yield from _call_mutations(calls, options)
        elif options.get("by") == "turn" and len(calls) > 1 and _holds(rulebook, call, frame):
            yield operators.send_together(calls)


def _events(rulebook: Rulebook, node: ast.Expression, frame: Frame) -> list[Event]:
    members = rulebook.compiler.values(node)(frame)
    return [] if isinstance(members, Unknown) else [member.event for member in members if member.event]


def _holds(rulebook: Rulebook, call: ast.Call, frame: Frame) -> bool:
    """A rule that is false here, under `not` or beside an `or`, cannot be broken."""
    return rulebook.compiler.truth(call)(frame) is True


def _past_bounds(
    rulebook: Rulebook, call: ast.Call, window: EventWindow, frame: Frame, events: list[Event]
) -> Iterator[Mutation]:
    for option in (o for o in call.options if o.name.text in (window.earliest, window.latest)):
        axis, late = rulebook.compiler.axis(option.value), option.name.text == window.latest
        if late or rulebook.compiler.data(option.value)(frame) != 0:
            yield from (operators.move_out_of_window(event, axis, late) for event in events)


def _call_mutations(calls: list[Event], options: dict[str, object]) -> Iterator[Mutation]:
    if options.get("extra", False) is False:
        yield operators.repeat_call(calls[-1])
    # Two calls of one tool may both match either expected call.
    differing = ((one, other) for one, other in pairwise(calls) if one.fields["name"] != other.fields["name"])
    if options.get("ordered", True) is True and (pair := next(differing, None)):
        yield operators.swap_calls(*pair)
