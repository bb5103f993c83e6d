"""Mutation testing: alters the evidence in passing examples, to find changes that no check detects."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from rubric.authoring.selftest import mutation_operators as operators
from rubric.authoring.selftest.examples import ExampleOutcome, GradedCase, resolve_questions
from rubric.authoring.selftest.mutation_operators import Mutation
from rubric.evaluation.frame import UNBOUND
from rubric.evaluation.rulebook import Rulebook
from rubric.evaluation.text import as_text
from rubric.evaluation.values import is_number, scalars
from rubric.language import syntax as ast
from rubric.language.meanings import EventWindow
from rubric.language.reads import reach
from rubric.model.episode import Episode, Event
from rubric.model.judgement import JudgeProtocol
from rubric.model.unknown import Unknown
from rubric.scoring.checks import CheckGrading
from rubric.scoring.grading import Grading
from rubric.support.cell import value_of

MutantStatus = Literal["noticed", "survived", "undecided"]


@dataclass(eq=False)
class Mutant:
    """A mutated example. `checks` depended on what was changed, and `reason` says why it is undecided."""

    source: GradedCase
    mutation: Mutation
    checks: list[CheckGrading]
    status: MutantStatus = "undecided"
    reason: str | None = None


def mutate(outcomes: Sequence[ExampleOutcome], judge: JudgeProtocol) -> list[Mutant]:
    """Grade the mutants of each episode that passes in an example whose expectations were met."""
    sources = (graded for outcome in outcomes if outcome.passed for graded in outcome.graded)
    mutants = [mutant for graded in sources if graded.result.status == "pass" for mutant in _mutants(graded)]
    gradings = {mutant: _grading(mutant.source, mutant.mutation) for mutant in mutants}
    # The judge is not asked about a mutant that another check has already detected.
    resolve_questions(
        [grading for mutant, grading in gradings.items() if not _is_noticed(mutant, grading)], judge
    )
    for mutant, grading in gradings.items():
        faults = [
            j.reason for check in grading.checks for j in check.answers.values() if j.verdict == "error"
        ]
        if _is_noticed(mutant, grading):
            mutant.status = "noticed"
        elif faults:
            mutant.reason = faults[0]
        else:
            mutant.status = "survived"
    return list(_without_duplicates(mutants))


def _without_duplicates(mutants: list[Mutant]) -> Iterator[Mutant]:
    """One near miss that survives is enough to show that a value is not checked."""
    unchecked = set()
    for mutant in mutants:
        site = mutant.source, mutant.mutation.site or mutant
        if site not in unchecked:
            yield mutant
        if mutant.status == "survived":
            unchecked.add(site)


def _episode(graded: GradedCase) -> Episode:
    assert isinstance(graded.case.episode, Episode)
    return graded.case.episode


def _grading(source: GradedCase, mutation: Mutation) -> Grading:
    return source.case.grader.start(operators.apply_mutation(_episode(source), mutation))


def _evidence(check: CheckGrading) -> list[Event]:
    return list(dict.fromkeys(member.event for member in check.witnesses if member.event))


def _affects_score(check: CheckGrading) -> bool:
    return check.applied.check.node.role != "diagnostic"


def _is_noticed(mutant: Mutant, grading: Grading) -> bool:
    """Whether a check now lowers the score, or still passes only because it found other evidence."""
    for before, after in zip(mutant.source.grading.checks, grading.checks, strict=True):
        if (
            not _affects_score(before)
            or after.questions
            or any(j.verdict == "error" for j in after.answers.values())
        ):
            continue
        desired = before.applied.check.node.weight >= 0
        if before.outcome is desired and after.outcome is not desired:
            return True
        if before in mutant.checks:
            kept = _evidence(after)
            rejected = [
                old for old, new in mutant.mutation.changes.items() if (new not in kept if new else kept)
            ]
            if any(event in _evidence(before) for event in rejected):
                return True
    return False


def _mutants(source: GradedCase) -> Iterator[Mutant]:
    rulebook = source.case.example.rulebook
    passing = [
        check
        for check in source.grading.checks
        if check.outcome is True and _affects_score(check) and check.applied.check.node.weight >= 0
    ]
    evidence_based = [check for check in passing if not _is_upper_bound(rulebook, check)]
    dependents: dict[Event, list[CheckGrading]] = {}
    for check in evidence_based:
        for event in _evidence(check):
            dependents.setdefault(event, []).append(check)
    yield from _drop_mutants(source, evidence_based)
    for event, checks in dependents.items():
        mutations = [
            *operators.fail_call(event),
            *operators.near_misses(event, _expected_values(source, checks)),
        ]
        yield from (Mutant(source, mutation, checks) for mutation in mutations)
    yield from _window_mutants(source, evidence_based, dependents)
    if (state := _episode(source).record.get("state")) is not None:
        readers = [check for check in passing if "state" in _keys_read(rulebook, [check])]
        mutations = list(operators.state_near_misses(state, _keys_read(rulebook, readers)))
        yield from (Mutant(source, mutation, readers) for mutation in mutations)


def _is_upper_bound(rulebook: Rulebook, check: CheckGrading) -> bool:
    """Whether it is like `count(calls) <= 20`, for which the counted events are not evidence."""
    match rulebook.program.resolve(check.applied.check.node.expression):
        case ast.Compare(left=counted, operator="<" | "<=") | ast.Compare(operator=">" | ">=", right=counted):
            return rulebook.program.shapes[counted].inexact
    return False


def _drop_mutants(source: GradedCase, evidence_based: list[CheckGrading]) -> Iterator[Mutant]:
    """Drop all the events that could satisfy a check at once, since any one of them would be enough."""
    groups: dict[frozenset[Event], Mutant] = {}
    for check in evidence_based:
        index, dropped = source.grading.checks.index(check), _evidence(check)
        while dropped:
            again = _grading(source, operators.drop(dropped)).checks[index]
            if again.outcome is not True or not _evidence(again):
                groups.setdefault(
                    frozenset(dropped), Mutant(source, operators.drop(dropped), [])
                ).checks.append(check)
                break
            dropped += _evidence(again)
    yield from groups.values()


def _expected_values(source: GradedCase, checks: list[CheckGrading]) -> list[str]:
    """The ids and numbers in the checks' text, and the task's facts except those only other checks read."""
    rulebook = source.case.example.rulebook
    own = _keys_read(rulebook, checks)
    others = _keys_read(rulebook, source.grading.checks) - own
    task = {name: fact for name, fact in _episode(source).record["task"].items() if name not in others}
    facts = [as_text(value) for value in scalars(task) if type(value) is str or is_number(value_of(value))]
    nodes = (
        node for check in checks for node in reach(rulebook.program, check.applied.check.node.expression)
    )
    texts = [node.value for node in nodes if isinstance(node, ast.Literal) and isinstance(node.value, str)]
    ids = [word.strip(".,;:()") for text in texts for word in text.split() if any(map(str.isdigit, word))]
    return [text for text in dict.fromkeys([*facts, *ids]) if text.strip() and len(text) <= 100]


def _window_mutants(
    source: GradedCase, checks: list[CheckGrading], dependents: dict[Event, list[CheckGrading]]
) -> Iterator[Mutant]:
    """Move each event that a window depends on to beyond each of the window's bounds."""
    rulebook, mutants = source.case.example.rulebook, {}
    for check in checks:
        for call, window in _windows(rulebook, check):
            events = [event for event in _window_events(rulebook, call, check) if event in dependents]
            if not any(event in _evidence(check) for event in events):
                continue
            for option in (o for o in call.options if o.name.text in (window.earliest, window.latest)):
                axis, late = rulebook.compiler.axis(option.value), option.name.text == window.latest
                bound = rulebook.compiler.data(option.value)(check.applied.frame)
                for event in events if late or bound != 0 else ():
                    mutation = operators.move_out_of_window(event, axis, late)
                    mutants[event, axis, late] = Mutant(source, mutation, dependents[event])
    yield from mutants.values()


def _windows(rulebook: Rulebook, check: CheckGrading) -> Iterator[tuple[ast.Call, EventWindow]]:
    for node in reach(rulebook.program, check.applied.check.node.expression):
        if isinstance(node, ast.Call) and isinstance(meaning := rulebook.program.meaning(node), EventWindow):
            yield node, meaning


def _window_events(rulebook: Rulebook, window: ast.Call, check: CheckGrading) -> list[Event]:
    compiler, frame = rulebook.compiler, check.applied.frame.fork()
    # The window may read the variable of a quantifier that had no iteration.
    if any(frame.variables[compiler.slot(name)] is UNBOUND for name in rulebook.reads.of(window).variables):
        return []
    members = compiler.values(window.arguments[0])(frame)
    return [] if isinstance(members, Unknown) else [member.event for member in members if member.event]


def _keys_read(rulebook: Rulebook, checks: list[CheckGrading]) -> frozenset[str]:
    """The keys that the checks read, and that the loops around them read."""
    expressions = {check.applied.check.node.expression for check in checks}
    nodes = (node for rubric in {check.applied.check.rubric for check in checks} for node in ast.walk(rubric))
    loops = (
        node for node in nodes if isinstance(node, ast.Loop) and not expressions.isdisjoint(ast.walk(node))
    )
    return rulebook.reads.of(*expressions, *(loop.over for loop in loops)).keys
