import asyncio

from rubric.analysis.calibration.cases import LabelledCase
from rubric.analysis.calibration.judge_accuracy import judge_cases
from rubric.model.judgement import Judgement, JudgementRecord
from rubric.support.concurrency import map_concurrently


def test_concurrency_is_bounded_and_outputs_keep_their_order():
    running, peaks = set(), []

    async def double(number):
        running.add(number)
        peaks.append(len(running))
        for _ in range(10 - number):
            await asyncio.sleep(0)
        running.remove(number)
        return 2 * number

    assert asyncio.run(map_concurrently(double, range(7), 3)) == [0, 2, 4, 6, 8, 10, 12]
    assert max(peaks) == 3


class AlwaysPasses:
    def recall(self, question):
        return None

    async def decide(self, question):
        return Judgement("pass", "", JudgementRecord(criterion=question.criterion, votes=[]))


def test_progress_counts_distinct_questions_and_blank_text_is_not_asked():
    cases = [LabelledCase("case", "is fine", (text,), True) for text in ("a", "b", "a", " ")]
    progress = []
    judged = judge_cases(AlwaysPasses(), cases, 2, lambda done, total: progress.append((done, total)))
    assert [case.judgement.verdict for case in judged] == ["pass", "pass", "pass", "no_evidence"]
    assert progress == [(0, 2), (1, 2), (2, 2)]
