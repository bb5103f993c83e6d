"""What the judged functions share: their options, the question for the judge, and the lookup of its answer.

Evaluation never waits for the judge. An unanswered question comes back inside an unknown; if that unknown
reaches the top of the check, scoring asks the question and evaluates again.
"""

from collections.abc import Sequence
from typing import TypedDict

from rubric.evaluation.criterion_templates import FilledCriterion
from rubric.evaluation.frame import Frame
from rubric.evaluation.functions.passages import context_passages, evidence_passages
from rubric.evaluation.functions.searching import blank_text_mistakes
from rubric.evaluation.text import is_blank
from rubric.evaluation.values import BLANK_TEXT, TYPE_MISMATCH, Member
from rubric.language.mistakes import Mistake
from rubric.language.signatures import Parameter, Takes
from rubric.language.syntax import Call, Literal
from rubric.model.judgement import Judgement
from rubric.model.question import Question
from rubric.model.unknown import NO_EVIDENCE, Unknown

_MAX_VOTES = 99
_ODD_VOTES = f"`votes` must be an odd number from 1 to {_MAX_VOTES}"

JUDGE_PARAMETERS = (Parameter("values", Takes.VALUES), Parameter("criterion", Takes.TEXT))
JUDGE_OPTIONS = (
    Parameter("votes", Takes.NUMBER, "How many votes to ask for; an odd number."),
    Parameter("quote", Takes.FLAG, "A passing vote must quote the evidence."),
    Parameter("context", Takes.VALUES, "Text or events that are shown to the judge but not graded."),
)


class JudgeCallOptions(TypedDict, total=False):
    votes: float
    quote: bool
    context: list[Member]


def judge_option_mistakes(call: Call, _: object) -> list[Mistake]:
    mistakes = blank_text_mistakes(call)
    for option in call.options:
        match option.name.text, option.value:
            case "votes", Literal(value=int(votes) | float(votes)) if not _is_valid_count(votes):
                mistakes.append(Mistake(_ODD_VOTES, option.value.span, "an even number can tie"))
    return mistakes


def find_judgement(frame: Frame, question: Question | Unknown) -> Judgement | Unknown:
    """The judge's decision on the question, or why there is none."""
    if isinstance(question, Unknown):
        return question
    judgement = frame.answers.get(question)
    if judgement is None:
        return Unknown("not_judged", "the judge was not asked", (question,))
    if judgement.verdict == "error":
        return Unknown(judgement.code or "judge_error", judgement.reason)
    if judgement.verdict == "no_evidence":
        return Unknown(NO_EVIDENCE, judgement.reason)
    return judgement


def build_question(
    values: list[Member],
    criterion: str,
    votes: float | None = None,
    quote: bool = False,
    context: Sequence[Member] = (),
) -> Question | Unknown:
    if is_blank(criterion):
        return Unknown(BLANK_TEXT, "the criterion is blank")
    if votes is not None and not _is_valid_count(votes):
        return Unknown(TYPE_MISMATCH, _ODD_VOTES)
    evidence = evidence_passages(values)
    if isinstance(evidence, Unknown):
        return evidence
    if not evidence:
        return Unknown(NO_EVIDENCE, "there is no text to judge")
    shown = context_passages(context)
    if isinstance(shown, Unknown):
        return shown
    template = criterion.template if isinstance(criterion, FilledCriterion) else ""
    count = None if votes is None else int(votes)
    return Question(str(criterion), evidence, shown, quote, count, template=template)


def _is_valid_count(votes: float) -> bool:
    return 1 <= votes <= _MAX_VOTES and votes % 2 == 1
