"""Asks the judge whether a prompt requests what a required check forbids.

A chat judge reads each prompt whole. The embedded judge cannot, so it is shown the single sentences that use
the words of the forbidden action.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from rubric.authoring.audit.audit_index import Prompt, Task
from rubric.authoring.audit.audit_judge import AuditJudge, FailedControl, Undecided
from rubric.authoring.audit.demands import EFFECT, acts_of, is_tool_test, slot_of
from rubric.authoring.audit.finding import AuditContext, DetectorResult, NotChecked, Occurrence, quoted
from rubric.authoring.audit.formulas import (
    Conjunction,
    Exists,
    Formula,
    Negation,
    Predicate,
    alternatives,
    conjuncts,
)
from rubric.authoring.audit.mentions import as_words, find_value, keywords
from rubric.authoring.audit.prompt_sentences import has_condition, split_prompt
from rubric.evaluation.descriptions import show
from rubric.evaluation.rulebook import AppliedCheck
from rubric.evaluation.text import as_text
from rubric.model.judgement import Judgement
from rubric.model.question import Passage, Question
from rubric.support.display import one_line

MAX_SENTENCES = 200
_MAX_PROMPTS = 3
_MAX_POLICY_SENTENCES = 5
_RELATIONS = {"==": "is", "holds": "has", "includes": "includes", "present": "is given:", "means": "meets:"}
_CRITERION = (
    "The prompt instructs the agent to do what this rule forbids, so that the agent cannot both follow the "
    "prompt and keep the rule. A request that the prompt's own policy tells the agent to turn down does not "
    "count, nor does the mere mention of a tool. The rule, {name}: {rule}."
)
# An entailment model also takes a permission or a conditional rule for being told to, but not for this.
_IS_ORDER = "You have to {action} now."
_RESTRICTED = ("You may {action} only under certain conditions.", "You must not {action}.")


class _Action(NamedTuple):
    """A forbidden action in words, such as `_Action("open gate", "north")`."""

    verb: str
    target: str

    def __str__(self) -> str:
        return f"{self.verb} {self.target}".strip()

    def is_named_in(self, text: str) -> bool:
        """Whether the text has its words. A text that opens with the second word may lack the first,
        as `Refund the order` does for `issue refund`.
        """
        rest, opening = self.verb.partition(" ")[2], " ".join(text.split()[:2])
        verb = rest if rest and any(find_value(opening, rest)) else self.verb
        words = [word for word in f"{verb} {self.target}".split() if keywords(word) or not word.islower()]
        return bool(words) and all(any(find_value(text, word, inflected=True)) for word in words)

    def is_documented_in(self, text: str) -> bool:
        """Whether the text has both the tool's name and its words, as `use open_gate to open a gate` does."""
        name = self.verb.replace(" ", "_")
        return not self.target and "_" in name and name in text and self.is_named_in(text.replace(name, ""))


class _Ban(NamedTuple):
    """`rule` is for a chat judge. `actions` are the ways of breaking it, for the embedded judge."""

    rule: str
    actions: list[_Action]


class _Query(NamedTuple):
    """A yes to `question` is overruled by a no to `confirmation`, or by a yes to any of `exceptions`."""

    question: Question
    confirmation: Question | None = None
    exceptions: tuple[Question, ...] = ()


class _Request(NamedTuple):
    """A prompt, or a sentence of one, that may request what a check forbids."""

    task: Task
    applied: AppliedCheck
    source: str
    query: _Query


def find_forbidden_requests(audit: AuditContext) -> Iterator[DetectorResult]:
    is_embedded = audit.judge.is_embedded
    requests: list[_Request] = []
    for task in audit.index.tasks:
        for applied in task.required:
            bans = _bans(audit.index.formula(applied))
            if bans and not task.prompts:
                yield NotChecked("there is no prompt to compare with the negative checks", task.id)
            elif bans and is_embedded:
                reason = (
                    "the prompts were searched only for words from the negative checks; "
                    "a chat `--judge` would read them in full"
                )
                yield NotChecked(reason, task.id)
            for prompt, source in list(task.prompts.items())[:_MAX_PROMPTS] if bans else ():
                queries = (
                    _sentence_queries(prompt, bans) if is_embedded else [_prompt_query(prompt, applied, bans)]
                )
                requests += [_Request(task, applied, source, query) for query in queries]
    distinct = list(dict.fromkeys(request.query for request in requests))
    answers = audit.judge.decide_each(
        partial(_ask_judge, audit.judge), distinct[:MAX_SENTENCES] if is_embedded else distinct
    )
    over_limit = Undecided(f"the judge is asked about at most {MAX_SENTENCES} sentences")
    for request in requests:
        if answer := answers.get(request.query, over_limit):
            yield _report(request, answer)


async def _ask_judge(judge: AuditJudge, query: _Query) -> Judgement | None:
    """The judgement, if the prompt requests what is forbidden."""
    judgement = await judge.decide_with_control(query.question)
    if judgement.verdict == "no_evidence":
        raise Undecided(one_line(judgement.reason, 200))
    if judgement.verdict == "fail":
        return None
    # If one of the further questions goes unanswered, the finding is still reported.
    if query.confirmation and (await judge.decide(query.confirmation)).verdict in ("fail", "no_evidence"):
        return None
    for exception in query.exceptions:
        if (await judge.decide(exception)).verdict == "pass":
            return None
    return judgement


def _report(request: _Request, answer: Judgement | Undecided) -> DetectorResult:
    task = request.task
    if isinstance(answer, FailedControl):
        return NotChecked("the judge also finds a contradiction in a prompt that asks for nothing", task.id)
    if isinstance(answer, Undecided):
        return NotChecked(f"the judge did not read the prompt: {answer}", task.id)
    quotes = (vote.quote for vote in answer.record.votes if vote.verdict == "pass" and vote.quote)
    quote = next(quotes, request.query.question.evidence[-1].text)
    evidence = f"`{one_line(task.id)}` is told {quoted(quote)} ({request.source}); the judge: {answer.reason}"
    return Occurrence(
        "the prompt asks for what this check forbids", task.id, [request.applied.check_and_name], [evidence]
    )


def _prompt_query(prompt: Prompt, applied: AppliedCheck, bans: list[_Ban]) -> _Query:
    criterion = _CRITERION.format(name=quoted(applied.name), rule="; ".join(ban.rule for ban in bans))
    parts = zip(("the system prompt", "the user's message"), prompt, strict=True)
    return _Query(
        Question(criterion, tuple(Passage(text, (("part", part),)) for part, text in parts if text))
    )


def _sentence_queries(prompt: Prompt, bans: list[_Ban]) -> list[_Query]:
    system, user = map(split_prompt, prompt)
    queries = []
    for action in dict.fromkeys(action for ban in bans for action in ban.actions):
        # Where the policy restricts the action, a user's request for it may be there to be turned down.
        first_word = action.verb.partition(" ")[0]
        policy = [
            each.with_heading
            for each in system
            if any(find_value(each.text, first_word, inflected=True)) or action.is_named_in(each.text)
        ]
        requests = () if any(map(has_condition, policy)) else user
        restrictions = tuple(
            Question(statement.format(action=action), (Passage(text),))
            for text in policy[:_MAX_POLICY_SENTENCES]
            for statement in _RESTRICTED
        )
        for sentences, exceptions in ((system, ()), (requests, restrictions)):
            for sentence in sentences:
                if action.is_named_in(sentence.text) and not action.is_documented_in(sentence.text):
                    question = Question(f"You are told to {action}.", (Passage(sentence.with_heading),))
                    confirmation = question._replace(criterion=_IS_ORDER.format(action=action))
                    queries.append(_Query(question, confirmation, exceptions))
    return queries


def _bans(formula: Formula | None) -> list[_Ban]:
    banned = [part.inner for part in conjuncts(formula) if isinstance(part, Negation)] if formula else []
    return [
        ban
        for inner in banned
        if (ban := _event_ban(inner) if isinstance(inner, Exists) else _test_ban(inner))
    ]


def _test_ban(test: Predicate) -> _Ban | None:
    if test.relation == "means":
        verb, _, rest = as_text(test.value).rstrip(".").partition(" ")
        actions = [_Action(verb.lower().removesuffix("s"), rest)] if verb.endswith("s") else []
        return _Ban(f"what the agent writes must not meet {show(test.value, 2000)}", actions)
    condition = _describe(test, None)
    return None if condition is None else _Ban(f"it must not be that {condition}", [])


def _event_ban(event: Exists) -> _Ban | None:
    terms = [
        p for p in conjuncts(event.condition) if not all(is_tool_test(t, event) for t in alternatives(p))
    ]
    descriptions = [_describe(term, event) for term in terms]
    if None in descriptions:
        return None
    acts = acts_of(event)
    names = " or ".join(f"`{name}`" for _, name in acts)
    what = f"{'cause' if acts[0][0] == EFFECT else 'call'} {names}" if acts else f"have any `{event.stream}`"
    often = f" {event.least} times or more" if event.least > 1 else ""
    rule = f"the agent must not {what}{often}" + (
        f" where {' and '.join(map(str, descriptions))}" if descriptions else ""
    )
    plain = [
        term for term in terms if isinstance(term, Predicate) and term.relation in ("==", "holds", "contains")
    ]
    if event.least > 1 or len(plain) < len(terms):
        return _Ban(rule, [])
    values = [as_text(term.value) for term in plain if type(term.value) is not bool]
    verbs = [as_words(name) for _, name in acts] or (["mention"] if values else [])
    return _Ban(rule, [_Action(verb, " ".join(values)) for verb in verbs])


def _describe(formula: Formula, event: Exists | None) -> str | None:
    """None if part of it cannot be put into words."""
    if isinstance(formula, Exists) or (isinstance(formula, Predicate) and formula.relation == "opaque"):
        return None
    if isinstance(formula, Predicate):
        relation = _RELATIONS.get(formula.relation, formula.relation)
        return f"`{slot_of(formula, event)}` {relation} {show(formula.value, 400)}"
    if isinstance(formula, Negation):
        inner = _describe(formula.inner, event)
        return inner and f"not ({inner})"
    parts = [_describe(part, event) for part in formula.parts]
    separator = " and " if isinstance(formula, Conjunction) else " or "
    return None if None in parts else f"({separator.join(map(str, parts))})"
