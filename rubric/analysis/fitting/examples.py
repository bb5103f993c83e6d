"""Reads each case with the model once, and computes any classifier's vote on it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from rubric.analysis.calibration.cases import LabelledCase
from rubric.judging.embedded.classifier import Array
from rubric.judging.embedded.features import Reading, read_question
from rubric.judging.embedded.fitted_decision import fitted_vote
from rubric.judging.embedded.fitted_table import FittedMatch
from rubric.judging.embedded.model import EntailmentModel
from rubric.judging.embedded.speakers import decide_by_speaker
from rubric.judging.embedded.voter import EmbeddedVoter, VotingSteps
from rubric.judging.judgement import with_sorted_fields
from rubric.judging.voter import Fault
from rubric.model.question import Question
from rubric.model.vote import Verdict, Vote
from rubric.support.concurrency import map_with_progress


@dataclass(slots=True)
class TrainingExample:
    """A case with a reading of each question that it is narrowed to. The first is the subject's own words."""

    case: LabelledCase
    readings: dict[Question, Reading | Fault] = field(default_factory=dict)

    @property
    def question(self) -> Question | None:
        question = self.case.question
        return question and with_sorted_fields(question)

    @property
    def vector(self) -> Array | None:
        """None if a guard decides the case, whatever the classifier says."""
        first = next(iter(self.readings.values()), None)
        if not isinstance(first, Reading) or first.vector is None:
            return None
        return np.asarray(first.vector, dtype=np.float64)

    def verdict(self, match: FittedMatch) -> Verdict:
        """The verdict of the judge that has this entry."""

        def decide(asked: Question) -> VotingSteps:
            yield from ()
            return fitted_vote(asked, match, self.readings[asked])

        if (question := self.question) is None:
            return "no_evidence"
        try:
            next(decide_by_speaker(question, decide))
        except StopIteration as finished:
            vote: Vote | Fault = finished.value
            return "error" if isinstance(vote, Fault) else vote.verdict
        raise AssertionError("a recorded reading needs no model")


def read_examples(
    voter: EmbeddedVoter,
    cases: Sequence[LabelledCase],
    concurrency: int,
    on_progress: Callable[[int, int], None],
) -> list[TrainingExample]:
    examples = [TrainingExample(case) for case in cases]

    async def read(example: TrainingExample) -> None:
        def record(asked: Question, model: EntailmentModel) -> VotingSteps:
            reading = example.readings[asked] = yield from read_question(asked, voter.settings, model)
            return reading if isinstance(reading, Fault) else reading.on_fail

        if question := example.question:
            await voter.run(question, record)

    map_with_progress(read, examples, concurrency, on_progress)
    return examples
