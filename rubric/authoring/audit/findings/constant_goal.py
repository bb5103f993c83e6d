"""`constant_goal`: one sentence states an outcome to tasks that expect different ones.

Text matching picks the candidate sentences, and the judge decides each. Without a verdict, only a plain goal
statement is a finding, and every other candidate is listed as not checked.
"""

from collections.abc import Iterator
from functools import partial

from rubric.authoring.audit.audit_judge import AuditJudge, Undecided
from rubric.authoring.audit.finding import (
    AuditContext,
    Detector,
    DetectorResult,
    NotChecked,
    Occurrence,
    quoted,
)
from rubric.authoring.audit.goal_candidates import Candidate, find_candidates
from rubric.authoring.audit.prompt_sentences import PromptSentence
from rubric.authoring.audit.stance import Stance
from rubric.model.question import Passage, Question
from rubric.support.display import one_line

MAX_CANDIDATES = 60
_MAX_OUTCOMES = 4
_MAX_SIDES_SHOWN = 6
_CRITERION = (
    "The evidence is one sentence from a prompt that several tasks share, although their right outcomes "
    "differ: {sides}. The sentence steers the agent towards or away from {outcomes} in the task at hand, "
    "whatever that task's facts are. An order, a prohibition, a request, a hint, someone's opinion, a "
    "leading question and taking the outcome for granted all count. A list of options, a definition, "
    "background information, and a rule that applies only to the cases that meet its condition do not count."
)


def _find(audit: AuditContext) -> Iterator[DetectorResult]:
    tasks = [task for task in audit.index.tasks if task.is_graded and not task.is_placeholder]
    if not any(task.prompts for task in tasks):
        yield NotChecked("there is no prompt to read")
    candidates = find_candidates(audit.index, tasks)
    decide = _ask_embedded_judge if audit.judge.is_embedded else _ask_chat_judge
    answers = audit.judge.decide_each(partial(decide, audit.judge), candidates[:MAX_CANDIDATES])
    over_limit = Undecided(f"the judge is asked about at most {MAX_CANDIDATES} candidates")
    # A sentence that names values in several slots is reported once.
    leaks: dict[PromptSentence, Candidate] = {}
    undecided: list[tuple[Candidate, Undecided]] = []
    for candidate in candidates:
        answer = answers.get(candidate, over_limit)
        if isinstance(answer, Undecided) and not candidate.is_plain_goal:
            undecided.append((candidate, answer))
        elif answer:
            leaks.setdefault(candidate.sentence, candidate)
    for candidate in leaks.values():
        yield from _report(candidate)
    for candidate, reason in undecided:
        if candidate.sentence not in leaks:
            message = f"{quoted(candidate.sentence.text, 160)} may state an outcome: {reason}"
            yield from (NotChecked(message, task.id) for task, _ in candidate.sides)


async def _ask_chat_judge(judge: AuditJudge, candidate: Candidate) -> bool:
    demands = list(dict.fromkeys(str(expectation.demand) for _, expectation in candidate.sides))
    criterion = _CRITERION.format(
        sides="; ".join(f"one {demand}" for demand in demands[:_MAX_SIDES_SHOWN]),
        outcomes=" or ".join(quoted(outcome.value) for outcome in candidate.outcomes),
    )
    return await judge.confirms(Question(criterion, (Passage(candidate.sentence.with_heading),)))


async def _ask_embedded_judge(judge: AuditJudge, candidate: Candidate) -> bool:
    if candidate.is_plain_goal:
        # The rule is more reliable than the model here, which misses goals that have several parts.
        return True
    stance, outcomes = Stance(judge, candidate.sentence.with_heading), candidate.outcomes[:_MAX_OUTCOMES]
    if len(outcomes) == 1:
        takes_side = await stance.is_for(outcomes[0]) or await stance.is_against(outcomes[0])
    else:
        # A two-sided policy supports each outcome that it names. Taking a side means ruling some out.
        rejected = [outcome for outcome in outcomes if await stance.is_against(outcome)]
        takes_side = 0 < len(rejected) < len(outcomes)
    stance.require_verdict()
    return takes_side


def _report(candidate: Candidate) -> Iterator[Occurrence]:
    message = f"{quoted(candidate.sentence.text)} is in the prompts of tasks that expect different outcomes"
    first = candidate.sides[0][1].applied
    for task, (demand, applied) in candidate.sides:
        evidence = f"`{one_line(task.id)}` {demand} ({applied.check.node.span.at})"
        yield Occurrence(message, task.id, [first.check_and_name, applied.check_and_name], [evidence])


CONSTANT_GOAL = Detector(
    "constant_goal",
    _find,
    "remove the sentence from the shared template, and build each task's goal with `rubric brief`; "
    "retract the results of any task that was given the wrong goal",
)
