"""Mutation testing: alters the evidence in passing examples, to find changes that no check detects."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from rubric.authoring.selftest import mutation_operators as operators
from rubric.authoring.selftest.evidence import events_read, evidence_of, expected_values, keys_read
from rubric.authoring.selftest.examples import ExampleOutcome, GradedCase, resolve_questions
from rubric.authoring.selftest.mutation_operators import Mutation
from rubric.authoring.selftest.placement import placement_mutations
from rubric.language import syntax as ast
from rubric.language.shapes import Kind
from rubric.model.episode import Episode, Event
from rubric.model.judgement import JudgeProtocol
from rubric.scoring.checks import CheckGrading
from rubric.scoring.grading import Grading

MutantStatus = Literal["noticed", "survived", "undecided"]
_MAX_TRIALS = 50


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


def _is_noticed(mutant: Mutant, grading: Grading) -> bool:
    """Whether a check now lowers the score, or still passes only because it found other evidence."""
    rulebook = mutant.source.case.example.rulebook
    for before, after in zip(mutant.source.grading.checks, grading.checks, strict=True):
        if not _affects_score(before) or _is_unjudged(after):
            continue
        if _credit(after) < _credit(before):
            return True
        if before in mutant.checks and after.value <= before.value:
            kept = evidence_of(rulebook, after)
            rejected = [
                old for old, new in mutant.mutation.changes.items() if (new not in kept if new else kept)
            ]
            if any(event in evidence_of(rulebook, before) for event in rejected):
                return True
    return False


def _affects_score(check: CheckGrading) -> bool:
    return check.applied.check.node.role != "diagnostic"


def _is_unjudged(check: CheckGrading) -> bool:
    return bool(check.questions) or any(judgement.verdict == "error" for judgement in check.answers.values())


def _credit(check: CheckGrading) -> float:
    return check.value if check.applied.weight >= 0 else 1 - check.value


def _mutants(source: GradedCase) -> Iterator[Mutant]:
    rulebook, episode = source.case.example.rulebook, _episode(source)
    earning = [
        check
        for check in source.grading.checks
        if _affects_score(check) and check.applied.weight >= 0 and check.value and check.status != "error"
    ]
    evidence_based = [check for check in earning if not _is_upper_bound(source, check)]
    dependents: dict[Event, list[CheckGrading]] = {}
    for check in evidence_based:
        for event in evidence_of(rulebook, check):
            dependents.setdefault(event, []).append(check)
    for check in earning:
        for event in _evidence_by_trial(source, check):
            dependents.setdefault(event, []).append(check)
    yield from _drop_mutants(source, evidence_based)
    for event, checks in dependents.items():
        expected = expected_values(rulebook, episode, checks, source.grading.checks)
        mutations = [*operators.fail_call(event), *operators.near_misses(event, expected)]
        yield from (Mutant(source, mutation, checks) for mutation in mutations)
    # Several checks, and several calls of one function, can ask for the same change.
    placed = {
        (mutation.description, *mutation.changes, mutation.repeated): mutation
        for check in evidence_based
        for mutation in placement_mutations(rulebook, check, dependents)
    }
    for mutation in placed.values():
        events = [*mutation.changes, *filter(None, [mutation.repeated])]
        yield Mutant(source, mutation, list(dict.fromkeys(c for event in events for c in dependents[event])))
    if (state := episode.record.get("state")) is not None:
        readers = [check for check in earning if "state" in keys_read(rulebook, [check])]
        mutations = list(operators.state_near_misses(state, keys_read(rulebook, readers)))
        yield from (Mutant(source, mutation, readers) for mutation in mutations)


def _is_upper_bound(source: GradedCase, check: CheckGrading) -> bool:
    """Whether it is like `count(calls) <= 20` or `1 - count(calls) / 20`, whose events are not evidence."""
    program = source.case.example.rulebook.program
    if check.outcome is not True:
        return not _drop_lowers(source, check)
    match program.resolve(check.applied.check.node.expression):
        case ast.Compare(left=limited, operator="<" | "<=") | ast.Compare(operator=">" | ">=", right=limited):
            return program.shapes[limited].inexact or _is_measure(source, limited)
    return False


def _is_measure(source: GradedCase, node: ast.Expression) -> bool:
    """Whether a function measures the events, as `length` and `sum` do and `abs(x - 5)` does not."""
    program = source.case.example.rulebook.program
    call = program.resolve(node)
    return (
        isinstance(call, ast.Call) and program.shapes[call].kind is Kind.NUMBER and not program.meaning(call)
    )


def _evidence_by_trial(source: GradedCase, check: CheckGrading) -> Iterator[Event]:
    """`count(task.facts where …) / 3` names no event, so each is dropped to see whether it counts."""
    rulebook, index = source.case.example.rulebook, source.grading.checks.index(check)
    if check.outcome is True or check.applied.check.semantic or evidence_of(rulebook, check):
        return
    for event in islice(events_read(rulebook, check), _MAX_TRIALS):
        if _grading(source, operators.drop([event])).checks[index].value < check.value:
            yield event


def _drop_lowers(source: GradedCase, check: CheckGrading) -> bool:
    _, again = _without_evidence(source, check)
    return bool(again.questions) or again.value < check.value


def _without_evidence(source: GradedCase, check: CheckGrading) -> tuple[list[Event], CheckGrading]:
    """All the events that could satisfy a check, as any one is enough, and the check without them."""
    index, again = source.grading.checks.index(check), check
    rulebook = source.case.example.rulebook
    dropped: list[Event] = []
    while again.value >= check.value:
        if not (more := [event for event in evidence_of(rulebook, again) if event not in dropped]):
            break
        dropped += more
        again = _grading(source, operators.drop(dropped)).checks[index]
    return dropped, again


def _drop_mutants(source: GradedCase, evidence_based: list[CheckGrading]) -> Iterator[Mutant]:
    groups: dict[frozenset[Event], Mutant] = {}
    for check in evidence_based:
        if dropped := _without_evidence(source, check)[0]:
            mutant = groups.setdefault(frozenset(dropped), Mutant(source, operators.drop(dropped), []))
            mutant.checks.append(check)
    yield from groups.values()
