"""`field_semantic_match`: the judge finds a criterion met."""

from typing import Unpack

from rubric.evaluation.descriptions import describe
from rubric.evaluation.frame import Frame
from rubric.evaluation.function import Explanation, Function
from rubric.evaluation.functions.questions import (
    JUDGE_OPTIONS,
    JUDGE_PARAMETERS,
    JudgeCallOptions,
    build_question,
    find_judgement,
    judge_option_mistakes,
)
from rubric.evaluation.redaction import truncate
from rubric.evaluation.values import Member, Truth
from rubric.language.meanings import JudgedCriterion
from rubric.language.signatures import Signature
from rubric.model.question import Question
from rubric.model.unknown import Unknown


def field_semantic_match(
    frame: Frame, values: list[Member], criterion: str, **options: Unpack[JudgeCallOptions]
) -> Truth:
    judgement = find_judgement(frame, build_question(values, criterion, **options))
    if isinstance(judgement, Unknown):
        return judgement
    if judgement.verdict == "pass":
        frame.witnesses += values
    return judgement.verdict == "pass"


def _explain(
    frame: Frame, values: list[Member], criterion: str, **options: Unpack[JudgeCallOptions]
) -> Explanation:
    question = build_question(values, criterion, **options)
    assert isinstance(question, Question)
    return Explanation(
        "judged_fail",
        frame.answers[question].reason,
        truncate(question.criterion, 400),
        describe(values[-1]),
        values[-1],
        values,
    )


FIELD_SEMANTIC_MATCH = Function(
    Signature(
        "field_semantic_match",
        "True if the judge finds the criterion met. The judge sees all the values together, each with its "
        "event's other short fields. With no text to judge, the check fails, even under `not`.",
        JUDGE_PARAMETERS,
        JUDGE_OPTIONS,
        validate=judge_option_mistakes,
        asks_judge=True,
        meaning=JudgedCriterion(),
    ),
    field_semantic_match,
    explain=_explain,
)
