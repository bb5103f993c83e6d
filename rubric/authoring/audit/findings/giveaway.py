"""`giveaway`: a value that a hidden check expects is in that task's prompt.

A distinctive value is a finding wherever it is written out. The judge decides where the match may be chance:
a common value such as `3` or `no`, or another form of a word, such as `denied` for `deny`.
"""

import re
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import islice
from typing import NamedTuple

from rubric.authoring.audit import mentions
from rubric.authoring.audit.audit_index import AuditIndex, Task
from rubric.authoring.audit.audit_judge import AuditJudge, Undecided
from rubric.authoring.audit.demands import Demand
from rubric.authoring.audit.expectations import ExpectedValue, OutcomePhrase, facts_in_criterion
from rubric.authoring.audit.finding import (
    AuditContext,
    Detector,
    DetectorResult,
    NotChecked,
    Occurrence,
    quoted,
)
from rubric.authoring.audit.mentions import MentionSpan, find_value, keywords
from rubric.authoring.audit.prompt_sentences import PromptSentence, sentences_of, split_prompt
from rubric.authoring.audit.spellings import other_spellings
from rubric.authoring.audit.stance import Stance
from rubric.evaluation.descriptions import show
from rubric.evaluation.rulebook import AppliedCheck
from rubric.evaluation.text import as_text
from rubric.model.question import Passage, Question
from rubric.support.display import one_line

MAX_CANDIDATES = 60
_MAX_TASKS_COMPARED = 200
_LITERAL_IN_CRITERION = re.compile(r'"([^"]+)"|`([^`]+)`|([\w#-]*\d(?:[\w.,:/-]*\w)?)')
_ID_FIELD = re.compile(r"(?:^|[._])(?:id|number|key|name)$|Id$")
_CRITERION = (
    "The evidence is one sentence from the prompt of a task in which the agent has to work out for itself "
    "that the {noun} is {value}. The sentence gives that away: it states it, asks for it or hints at it. The "
    "same word or number used for something else does not count, nor does a limit, a list of options or a "
    "rule that applies only to the cases that meet its condition."
)

# The tasks whose prompts have each sentence.
_Sharing = dict[str, dict[Task, None]]


class _Match(NamedTuple):
    """A sentence that has an expected value. `to_confirm` is set if the judge has to decide."""

    text: str
    source: str
    to_confirm: OutcomePhrase | None = None


def _find(audit: AuditContext) -> Iterator[DetectorResult]:
    index = audit.index
    hidden_checks = {task: hidden for task in index.tasks if (hidden := _hidden_checks(task))}
    sharing: _Sharing = {}
    for task in index.tasks if hidden_checks else ():
        for sentence in sentences_of(task):
            sharing.setdefault(sentence.text, {})[task] = None
    matches: dict[tuple[Task, AppliedCheck], dict[Demand, list[_Match]]] = {}
    for task, hidden in hidden_checks.items():
        if not task.prompts:
            yield NotChecked("there is no prompt to read", task.id)
        visible = (each for each in task.checks if not each.check.node.hidden)
        public = {demand.key for each in visible for demand in _expected(index, task, each)}
        for applied in hidden:
            matches[task, applied] = {
                demand: _find_matches(index, task, ExpectedValue(demand, applied), sharing)
                for demand in _expected(index, task, applied)
                if demand.key not in public
            }
    every = (match for by_demand in matches.values() for found in by_demand.values() for match in found)
    candidates = dict.fromkeys((match.text, match.to_confirm) for match in every if match.to_confirm)
    answers = audit.judge.decide_each(partial(_ask_judge, audit.judge), islice(candidates, MAX_CANDIDATES))
    for (task, applied), by_demand in matches.items():
        yield from _report(task, applied, by_demand, answers)


def _hidden_checks(task: Task) -> list[AppliedCheck]:
    return [each for each in task.checks if each.check.node.hidden and each.weight >= 0]


async def _ask_judge(judge: AuditJudge, candidate: tuple[str, OutcomePhrase]) -> bool:
    text, outcome = candidate
    if judge.is_embedded:
        stance = Stance(judge, text)
        gives_away = await stance.is_for(outcome)
        stance.require_verdict()
        return gives_away
    criterion = _CRITERION.format(noun=outcome.noun, value=quoted(outcome.value))
    return await judge.confirms(Question(criterion, (Passage(text),)))


def _report(
    task: Task,
    applied: AppliedCheck,
    matches: dict[Demand, list[_Match]],
    answers: dict[tuple[str, OutcomePhrase], bool | Undecided],
) -> Iterator[DetectorResult]:
    over_limit = Undecided(f"the judge is asked about at most {MAX_CANDIDATES} candidates")
    leaks: dict[Demand, _Match] = {}
    undecided: list[tuple[Demand, str]] = []
    for demand, found in matches.items():
        for match in found:
            answer = answers.get((match.text, match.to_confirm), over_limit) if match.to_confirm else True
            if isinstance(answer, Undecided):
                undecided.append((demand, f"{quoted(match.text, 160)} may give a value away: {answer}"))
            elif answer:
                leaks.setdefault(demand, match)
    yield from (NotChecked(reason, task.id) for demand, reason in undecided if demand not in leaks)
    for demand, (text, source, _) in leaks.items():
        if not _only_identifies_event(demand, list(matches), set(leaks)):
            evidence = f"`{one_line(task.id)}` expects {show(demand.value)}, and is told {quoted(text)}"
            message = "a value that this hidden check expects is in the prompt"
            yield Occurrence(message, task.id, [applied.check_and_name], [f"{evidence} ({source})"])


def _expected(index: AuditIndex, task: Task, applied: AppliedCheck) -> list[Demand]:
    found = []
    for demand in index.demands(applied):
        if demand.wanted and demand.kind == "value" and demand.slot != "episode.stop_reason":
            found.append(demand)
        elif demand.wanted and demand.kind == "criterion":
            values = facts_in_criterion(str(demand.value), task)
            written = ["".join(groups) for groups in _LITERAL_IN_CRITERION.findall(str(demand.value))]
            values += [text for text in written if not any(text in as_text(fact) for fact in values)]
            found += [demand._replace(value=value) for value in values]
    return found


def _find_matches(
    index: AuditIndex, task: Task, expectation: ExpectedValue, sharing: _Sharing
) -> list[_Match]:
    """One certain match, or else all those that the judge has to decide."""
    (demand, applied), sentences = expectation, sentences_of(task)
    value = as_text(demand.value)
    is_only_value = sum(other.slot == demand.slot for other in _expected(index, task, applied)) == 1
    uncertain = []
    for sentence, source in sentences.items():
        text = sentence.text
        certain, doubtful = _mentions(sentence, expectation, is_shared=len(sharing[text]) > 1)
        kept = [
            mention
            for mention in certain + doubtful
            if not (mentions.is_alternative(text, mention) or mentions.is_range_bound(text, mention))
            # If the check expects several values, a list of them is the answer and not a menu.
            and not (is_only_value and _is_menu_item(sentence, mention, sentences))
        ]
        if kept and not _names_other_answers(index, task, expectation, sentence, sharing):
            if kept[0] in certain:
                return [_Match(text, source)]
            uncertain.append(_Match(text, source, expectation.outcome()))
    # A value of several words may span sentences.
    if len(value.split()) > 1 and not any(any(find_value(each.text, value)) for each in sentences):
        for prompt, source in task.prompts.items():
            if any(find_value(" ".join(" ".join(prompt).split()), value)):
                return [_Match(value, source)]
    return uncertain


def _mentions(
    sentence: PromptSentence, expectation: ExpectedValue, is_shared: bool
) -> tuple[list[MentionSpan], list[MentionSpan]]:
    """The mentions that surely mean the value, and those that may."""
    text, value = sentence.text, as_text(expectation.demand.value)
    exact, respelled = list(find_value(text, value)), other_spellings(text, expectation.demand.value)
    if not mentions.is_common(value):
        return exact + respelled, list(find_value(text, value, inflected=True)) if value.isalpha() else []
    has_two_digits = len(value) == 2 and value.isdigit()
    # Two digits are seldom chance in a sentence that only this task has.
    if not exact or (has_two_digits and not is_shared):
        return exact + respelled, []
    is_on_topic = sentence.states_goal or bool(expectation.topic & keywords(text))
    certain = [mention for mention in exact if is_on_topic and mentions.ends_clause(text, mention)]
    may_be_meant = is_on_topic or has_two_digits or (value.isdigit() and not is_shared)
    return certain, exact if may_be_meant else []


def _is_menu_item(sentence: PromptSentence, mention: MentionSpan, prompt: dict[PromptSentence, str]) -> bool:
    """Whether it is an item of an inline list, or the whole of a bullet among others."""
    is_whole_bullet = (
        sentence.starts_list_item and len(sentence.text.strip("*`'\".")) == mention.end - mention.start
    )
    if is_whole_bullet:
        return sum(other.starts_list_item and other.heading == sentence.heading for other in prompt) > 1
    return mentions.is_in_word_list(sentence.text, mention)


def _names_other_answers(
    index: AuditIndex, task: Task, expectation: ExpectedValue, sentence: PromptSentence, sharing: _Sharing
) -> bool:
    """Text that other tasks share, and that names their answers as well, tells none of them apart."""
    demand, applied = expectation
    for peer in islice(sharing[sentence.text], _MAX_TASKS_COMPARED):
        same_check = (each for each in peer.checks if peer is not task and each.check is applied.check)
        answers = [other for each in same_check for other in _expected(index, peer, each)]
        if demand.key in {other.key for other in answers}:
            continue
        for value in (as_text(other.value) for other in answers if other.slot == demand.slot):
            if any(find_value(sentence.text, value)):
                return True
            # A policy or a table gives each case a sentence of its own.
            may_be_policy = not sentence.states_goal and len(value) > 1
            parts = (part for prompt in peer.prompts for part in prompt) if may_be_policy else ()
            if any(task in sharing[text] for part in parts for text in _sentences_naming(part, value)):
                return True
    return False


@lru_cache(maxsize=1 << 12)
def _sentences_naming(prompt: str, value: str) -> list[str]:
    texts = (sentence.text for sentence in split_prompt(prompt))
    return [text for text in texts if any(find_value(text, value, inflected=value.isalpha()))]


def _only_identifies_event(demand: Demand, secrets: list[Demand], leaked: set[Demand]) -> bool:
    """The agent has to be told which invoice it is, so long as the fee for it stays secret."""
    same_event = [other for other in secrets if demand.event is not None and other.event is demand.event]
    if all(other in leaked or other.slot == demand.slot for other in same_event):
        return False
    return bool(_ID_FIELD.search(demand.slot)) or (type(demand.value) is str and demand is not same_event[-1])


GIVEAWAY = Detector(
    "giveaway",
    _find,
    "remove the value from the prompt and run the task again; if the agent needs it, do not hide the check",
)
