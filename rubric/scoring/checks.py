"""Grades one check and builds its record."""

from collections.abc import Sequence

from msgspec.structs import replace

from rubric.evaluation.closures.single_values import Credit
from rubric.evaluation.descriptions import describe
from rubric.evaluation.explain import Explainer
from rubric.evaluation.frame import Answers, ClosureState
from rubric.evaluation.function import Explanation
from rubric.evaluation.redaction import truncate
from rubric.evaluation.rulebook import AppliedCheck, CompiledCheck
from rubric.evaluation.values import Member, NumberRange, step_of
from rubric.judging.counting import BATCH_PENDING
from rubric.model.judgement import Judgement
from rubric.model.question import Question
from rubric.model.result import CheckRecord, Status
from rubric.model.unknown import Unknown
from rubric.scoring.criteria import Criteria
from rubric.support.rationals import exact

_EMPTY = Unknown("empty_episode", "the episode is empty: it has no call, no reply and no effect")
_SKIPPED = Unknown("skipped", "the judge was not asked, since the episode had failed a required check")
_DEFERRED = Unknown(BATCH_PENDING, "the check is waiting for the judge's replies to a batch")
_MAX_STEPS = 100
_MAX_EXCERPTS = 3
_MAX_REASONS = 5
_EXPRESSION_LENGTH = 600


class CheckGrading:
    """The evaluation of one check in one episode. It is finished when `questions` is empty."""

    __slots__ = ("_progress", "answers", "applied", "outcome", "questions", "witnesses")

    def __init__(self, applied: AppliedCheck) -> None:
        self.applied = applied
        self.answers: Answers = {}
        self.questions: tuple[Question, ...] = ()
        self.witnesses: list[Member] = []
        self.outcome: Credit
        if applied.frame.episode.empty:
            self.outcome = _EMPTY
        elif applied.fault is not None:
            self.outcome = applied.fault
        else:
            self._evaluate()

    def answer(self, judgement: Judgement) -> None:
        """Give the judge's answer to the first of `questions`, and evaluate the check again."""
        if not self.answers:
            self._progress: ClosureState = {}
        self.answers[self.questions[0]] = judgement
        if judgement.code == BATCH_PENDING:
            self.defer()
            return
        self.applied.frame.progress = self._progress
        self._evaluate()
        self.applied.frame.progress = None

    @property
    def is_required(self) -> bool:
        return self.applied.check.node.role == "required"

    @property
    def status(self) -> Status:
        """`error` while a question is open."""
        outcome = self.outcome.doubt if type(self.outcome) is NumberRange else self.outcome
        if isinstance(outcome, Unknown):
            return "error" if self.questions or (outcome.is_fault and outcome is not _EMPTY) else "fail"
        return "pass" if outcome == 1 else "fail"

    @property
    def value(self) -> float:
        """What the weight is multiplied by. If that is unknown, it is the worst case for the agent."""
        outcome, is_penalty = self.outcome, self.applied.weight < 0
        if isinstance(outcome, NumberRange):
            return _rounded(outcome.high if is_penalty else outcome.low)
        return float(is_penalty if isinstance(outcome, Unknown) else outcome)

    def skip(self) -> None:
        """Leave the open questions unasked."""
        self.outcome, self.questions = _SKIPPED, ()

    def defer(self) -> None:
        """Leave the open questions to a later batch, since an answer that is on its way may settle them."""
        self.outcome, self.questions = _DEFERRED, ()

    @property
    def is_deferred(self) -> bool:
        return self.outcome is _DEFERRED

    def _evaluate(self) -> None:
        frame = self.applied.frame
        frame.answers, frame.witnesses = self.answers, []
        outcome = self.outcome = self.applied.check.evaluate(frame)
        self.witnesses = frame.witnesses
        if type(outcome) is bool:
            self.questions = ()
            return
        if isinstance(outcome, NumberRange):
            if outcome.low == outcome.high:
                self.outcome = _rounded(outcome.low)
            else:
                outcome = outcome.doubt
        elif type(outcome) is float:
            self.outcome = _rounded(outcome)
        self.questions = outcome.pending if type(outcome) is Unknown else ()

    def record(
        self, fixed: CheckRecord, criteria: Criteria, explainer: Explainer, explained: bool
    ) -> CheckRecord:
        """The finished check's record. `fixed` is its `blank_record`.

        Unless it is to be `explained`, a pass or a failure gets no code, reason or steps.
        """
        outcome, applied = self.outcome, self.applied
        record = replace(
            fixed,
            name=applied.name,
            weight=applied.weight,
            bucket=applied.bucket,
            weight_unknown=applied.weight_unknown,
            status="pass" if outcome is True else self.status,
        )
        if self.answers:
            record.judge_invoked, record.criteria = True, criteria[applied.check]
            record.judgements = [judgement.record for judgement in self.answers.values()]
        if applied.weight < 0:
            record.charged = outcome is not False and self.value > 0
        if type(outcome) is not bool and type(outcome) is not Unknown:
            record.value = self.value
            if type(outcome) is NumberRange and record.status == "error":
                record.value_range = [_rounded(outcome.low), _rounded(outcome.high)]
        if outcome is _SKIPPED or outcome is _DEFERRED:
            record.code, record.reason, record.skipped = outcome.code, outcome.reason, outcome is _SKIPPED
        elif record.status == "pass":
            if explained:
                self._explain_pass(record)
        elif explained or record.status == "error":
            self._explain_failure(record, explainer)
        return record

    def _explain_pass(self, record: CheckRecord) -> None:
        by_event = {member.event: member for member in self.witnesses if member.event is not None}
        record.steps = steps = _steps(self.witnesses) if by_event else []
        record.reason = (self.answers and self._judged_reasons()) or (
            f"true at step{'s' * (len(steps) > 1)} {', '.join(map(str, steps[:10]))}"
            if steps
            else "the condition is true"
        )
        if by_event:
            record.found = [describe(member) for member in list(by_event.values())[:_MAX_EXCERPTS]]

    def _judged_reasons(self) -> str:
        """The reasons of the last answer, which decided the check, and of others with the same verdict."""
        answers = list(self.answers.values())
        reasons = list(dict.fromkeys(each.reason for each in answers if each.verdict == answers[-1].verdict))
        return "; ".join(reasons[-_MAX_REASONS:])

    def _explain_failure(self, record: CheckRecord, explainer: Explainer) -> None:
        outcome, frame, expression = self.outcome, self.applied.frame, self.applied.check.node.expression
        frame.answers, frame.witnesses = self.answers, []
        if outcome is _EMPTY:
            why = Explanation(_EMPTY.code, _EMPTY.reason)
        else:
            why = explainer.why_partial(expression, outcome, frame)
        details = [
            f"{word} {text}" for word, text in (("expected", why.expected), ("closest", why.closest)) if text
        ]
        record.code, record.reason = why.code, "; ".join([why.reason, *details])
        record.steps = _steps([*why.involved, why.nearest] if why.nearest else why.involved)
        record.expected, record.closest = why.expected, why.closest
        if record.value is not None and not isinstance(outcome, NumberRange) and len(self.answers) == 1:
            record.reason = f"the value is {record.value:.4g}: {self._judged_reasons()}"


class FinishedCheck(CheckGrading):
    """A check that another process has graded, and that is not evaluated again."""

    __slots__ = ("_record",)

    def __init__(self, applied: AppliedCheck, record: CheckRecord) -> None:
        self.applied, self._record = applied, record
        self.questions = ()
        self.outcome = record.status == "pass"

    @property
    def status(self) -> Status:
        return self._record.status

    def record(
        self, fixed: CheckRecord, criteria: Criteria, explainer: Explainer, explained: bool
    ) -> CheckRecord:
        return self._record


def _rounded(value: float) -> float:
    """Without the error of float arithmetic, so that ten tenths are full credit."""
    return float(exact(value))


def _steps(members: Sequence[Member]) -> list[float]:
    steps = {step for member in members if (step := step_of(member.event)) is not None}
    return sorted(steps)[:_MAX_STEPS]


def blank_record(check: CompiledCheck) -> CheckRecord:
    """A record with the fields that are the same in every episode."""
    node = check.node
    return CheckRecord(
        rubric=check.rubric.name,
        name=node.template,
        template=node.template,
        at=node.span.at,
        role=node.role,
        hidden=node.hidden,
        condition=check.condition,
        status="error",
        expression=truncate(node.expression.span.dedented, _EXPRESSION_LENGTH),
        semantic=check.semantic,
    )
