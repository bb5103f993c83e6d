"""Compiled rubrics, and the checks that apply to an episode."""

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import msgspec

from rubric.evaluation.closures.single_values import CreditClosure
from rubric.evaluation.compiler import Compiler
from rubric.evaluation.descriptions import written
from rubric.evaluation.explain import Explainer
from rubric.evaluation.fact_numbers import as_fault, threshold_reader, weight_reader
from rubric.evaluation.frame import Frame, TextClosure
from rubric.evaluation.function import Function
from rubric.evaluation.functions import FUNCTIONS
from rubric.evaluation.values import Member
from rubric.language import limits
from rubric.language import syntax as ast
from rubric.language.loader import ReadFile, load_program, read_rubric
from rubric.language.mistakes import InvalidRubric
from rubric.language.program import Program
from rubric.model.episode import Episode
from rubric.model.unknown import Unknown
from rubric.support.errors import RubricError
from rubric.support.garbage_collection import gc_paused
from rubric.support.globs import GlobIndex


@dataclass(frozen=True, eq=False)
class CompiledCheck:
    """A check as written. `condition` names its top-level function; a `semantic` one can ask the judge.

    `weight` and `bucket` are None where they come from the task's facts. One that `rewrites_text` calls a
    function such as `lower` or `split`, after which a secret may no longer be recognised.
    """

    rubric: ast.RubricBlock
    node: ast.Check
    name: TextClosure
    evaluate: CreditClosure
    condition: str
    semantic: bool
    weight: float | None
    bucket: str | None
    rewrites_text: bool


class AppliedCheck(msgspec.Struct, frozen=True):
    """A check in one iteration of its loops. `fault` is set if a fact that it depends on is missing.

    If `weight_unknown`, its weight could not be read and is 0, or it stands for a loop of unknown length.
    """

    check: CompiledCheck
    name: str
    frame: Frame
    fault: Unknown | None
    weight: float
    bucket: str | None
    weight_unknown: bool = False

    @property
    def check_and_name(self) -> tuple[CompiledCheck, str]:
        """What identifies it from one episode to the next."""
        return self.check, self.name


@dataclass(frozen=True, eq=False)
class CompiledThreshold:
    """A `pass if` as written. With `needs_scored`, its rubric has `scored` checks, and one must apply."""

    rubric: ast.RubricBlock
    node: ast.PassIf
    rule: str
    needs_scored: bool


class AppliedThreshold(NamedTuple):
    threshold: CompiledThreshold
    minimum: float | Unknown


class TooManyChecks(Exception):
    """An episode's loops exceeded the limit on checks or iterations."""


class Expansion(list[AppliedCheck]):
    """The checks and thresholds that apply to an episode, and the loop iterations that listed them."""

    thresholds: tuple[AppliedThreshold, ...] = ()
    iterations = 0


_Expand = Callable[[Frame, Expansion], None]


class Rulebook:
    """All the rubrics of a file or a folder, compiled."""

    def __init__(self, program: Program, functions: Mapping[str, Function] = FUNCTIONS) -> None:
        if program.errors:
            raise InvalidRubric(program.mistakes)
        self.program = program
        self.fingerprint = program.fingerprint(sorted({f.fingerprint for f in functions.values()} - {""}))
        self.compiler = Compiler(program, functions)
        self.reads = self.compiler.reads
        self.explainer = Explainer(self.compiler)
        self.checks: list[CompiledCheck] = []
        self.thresholds: list[CompiledThreshold] = []
        self.checks_of: dict[ast.RubricBlock, list[CompiledCheck]] = {each: [] for each in program.rubrics}
        self._rubrics = [(rubric, self._block(rubric, rubric.body)) for rubric in program.rubrics]
        self._globs = GlobIndex([rubric.globs for rubric in program.rubrics])

    def rubrics_for(self, task_id: str) -> list[ast.RubricBlock]:
        return [self._rubrics[number][0] for number in self._globs.matching(task_id)]

    def apply(self, episode: Episode) -> Expansion:
        """The checks of every rubric that matches the episode's task, with `for` and `if` expanded."""
        frame, applied = Frame(episode), Expansion()
        for number in self._globs.matching(episode.record["task_id"]):
            _, expand = self._rubrics[number]
            expand(frame, applied)
        return applied

    def _block(self, rubric: ast.RubricBlock, body: list[ast.Statement]) -> _Expand:
        parts = []
        for node in body:
            match node:
                case ast.Check():
                    parts.append(self._check(rubric, node))
                case ast.Loop():
                    parts.append(self._loop(rubric, node))
                case ast.Branch():
                    parts.append(self._branch(rubric, node))
                case ast.PassIf():
                    parts.append(self._threshold(rubric, node))

        def expand(frame: Frame, applied: Expansion) -> None:
            for part in parts:
                part(frame, applied)

        return expand

    def _check(self, rubric: ast.RubricBlock, node: ast.Check) -> _Expand:
        top = self.program.resolve(node.expression)
        check = CompiledCheck(
            rubric,
            node,
            self.compiler.text(node.name),
            (self.compiler.truth if node.role == "required" else self.compiler.credit)(node.expression),
            top.function.text if isinstance(top, ast.Call) else "expression",
            node.expression in self.program.semantic,
            node.weight if isinstance(node.weight, int | float) else None,
            node.bucket if isinstance(node.bucket, str) else None,
            bool(self.reads.of(node.expression).text_functions),
        )
        self.checks.append(check)
        self.checks_of[rubric].append(check)
        weight, bucket = node.weight, node.bucket
        if not (isinstance(weight, int | float) and isinstance(bucket, str | None)):
            return self._check_from_facts(check)

        def expand(frame: Frame, applied: Expansion) -> None:
            name = check.name(frame)
            if isinstance(name, Unknown):
                applied.append(AppliedCheck(check, node.template, frame, name, weight, bucket))
            else:
                applied.append(AppliedCheck(check, name, frame, None, weight, bucket))

        return expand

    def _check_from_facts(self, check: CompiledCheck) -> _Expand:
        node = check.node
        read_weight = (
            None
            if isinstance(node.weight, int | float)
            else weight_reader(self.compiler, node.weight, node.role)
        )
        read_bucket = None if isinstance(node.bucket, str | None) else self.compiler.text(node.bucket)

        def expand(frame: Frame, applied: Expansion) -> None:
            name = check.name(frame)
            weight = read_weight(frame) if read_weight else check.weight or 0
            bucket = read_bucket(frame) if read_bucket else check.bucket
            faults = (as_fault(part) for part in (name, weight, bucket) if isinstance(part, Unknown))
            applied.append(
                AppliedCheck(
                    check,
                    node.template if isinstance(name, Unknown) else name,
                    frame,
                    next(faults, None),
                    0 if isinstance(weight, Unknown) else weight,
                    (bucket.strip() or None) if isinstance(bucket, str) else None,
                    isinstance(weight, Unknown),
                )
            )

        return expand

    def _threshold(self, rubric: ast.RubricBlock, node: ast.PassIf) -> _Expand:
        has_scored = any(isinstance(each, ast.Check) and each.role == "scored" for each in ast.walk(rubric))
        rule = f"score {node.operator} {written(node.threshold)}"
        self.thresholds.append(threshold := CompiledThreshold(rubric, node, rule, has_scored))
        minimum = threshold_reader(self.compiler, node.threshold)

        def expand(frame: Frame, applied: Expansion) -> None:
            applied.thresholds += (AppliedThreshold(threshold, minimum(frame)),)

        return expand

    def _loop(self, rubric: ast.RubricBlock, node: ast.Loop) -> _Expand:
        first = len(self.checks)
        collection, bind = self.compiler.loop(node.targets, node.over)
        body, inside = self._block(rubric, node.body), self.checks[first:]
        lets = [self.compiler.slot(inner) for inner in ast.walk(node) if isinstance(inner, ast.Let)]

        def expand(frame: Frame, applied: Expansion) -> None:
            members = collection(frame)
            for member in [Member(None, doubt=members)] if isinstance(members, Unknown) else members:
                if member.doubt is not None:
                    applied += _with_fault(inside, frame, member.doubt, inside)
                else:
                    inner = frame.fork()
                    bind(inner, member)
                    for slot in lets:
                        inner.lets[slot] = []
                    body(inner, applied)
                applied.iterations += 1
                if len(applied) > limits.CHECKS_PER_EPISODE or applied.iterations > limits.LOOP_ITERATIONS:
                    raise TooManyChecks(
                        f"the loop at {node.span.at} exceeds the limit of {limits.CHECKS_PER_EPISODE:,} "
                        f"checks or {limits.LOOP_ITERATIONS:,} iterations for one episode"
                    )

        return expand

    def _branch(self, rubric: ast.RubricBlock, node: ast.Branch) -> _Expand:
        first, first_threshold = len(self.checks), len(self.thresholds)
        condition = self.compiler.truth(node.condition)
        body, otherwise = self._block(rubric, node.body), self._block(rubric, node.otherwise)
        inside, thresholds = self.checks[first:], self.thresholds[first_threshold:]
        loops = (each for each in ast.walk(node) if isinstance(each, ast.Loop))
        in_loops = {each for loop in loops for each in ast.walk(loop)}
        repeated = {check for check in inside if check.node in in_loops}

        def expand(frame: Frame, applied: Expansion) -> None:
            truth = condition(frame)
            if isinstance(truth, Unknown):
                applied += _with_fault(inside, frame, truth, repeated)
                applied.thresholds += tuple(AppliedThreshold(each, as_fault(truth)) for each in thresholds)
            else:
                (body if truth else otherwise)(frame, applied)

        return expand


def _with_fault(
    checks: list[CompiledCheck], frame: Frame, fault: Unknown, repeated: Container[CompiledCheck]
) -> list[AppliedCheck]:
    """One entry for each check of a block that cannot be expanded. The `repeated` ones are in a loop."""
    return [
        AppliedCheck(
            check,
            check.node.template,
            frame,
            as_fault(fault) if check.weight is None else fault,
            check.weight or 0,
            check.bucket,
            check.weight is None or (check.weight != 0 and check in repeated),
        )
        for check in checks
    ]


def check_rubrics(
    path: Path, functions: Mapping[str, Function] = FUNCTIONS, read: ReadFile = read_rubric
) -> Program:
    """Parse and check a file or folder. Errors are returned in the program, not raised."""
    signatures = {name: function.signature for name, function in functions.items()}
    with gc_paused():
        return load_program(path, signatures, read)


def load_rulebook(
    path: Path, functions: Mapping[str, Function] = FUNCTIONS, read: ReadFile = read_rubric
) -> Rulebook:
    """Parse, check and compile a file or folder. Raises `RubricError` if it has errors or no check."""
    with gc_paused():
        rulebook = Rulebook(check_rubrics(path, functions, read), functions)
    if not rulebook.checks:
        raise RubricError(
            f"`{path}` contains no check", 'write a rubric as `rubric "name" { required "check": … }`'
        )
    return rulebook
