"""What each task's checks expect, in words that a prompt might use, and where tasks disagree about it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from rubric.authoring.audit.audit_index import AuditIndex, Task
from rubric.authoring.audit.demands import Demand, acts_of
from rubric.authoring.audit.mentions import as_words, find_value, keywords
from rubric.evaluation.rulebook import AppliedCheck, Rulebook
from rubric.evaluation.text import as_text
from rubric.evaluation.values import is_number, scalars
from rubric.language import syntax as ast
from rubric.language.mentions import Mentions
from rubric.support.cell import replace_cells, value_of

# The language's own names, which say nothing about the task.
_PATH_WORDS = keywords("episode state task args calls effects text replies final transcript")
_MAX_TASKS_COMPARED = 5


class OutcomePhrase(NamedTuple):
    """An expected value in words, such as `OutcomePhrase("queue", "tech support")`."""

    noun: str
    value: str


class ExpectedValue(NamedTuple):
    """A value or an action that a check requires or forbids in one task."""

    demand: Demand
    applied: AppliedCheck

    @property
    def fact_names(self) -> list[str]:
        """The task facts that hold the value."""
        facts = self.applied.frame.episode.record["task"]
        return [name for name, fact in facts.items() if self.demand.value in list(scalars(fact))]

    @property
    def topic(self) -> frozenset[str]:
        """The keywords of the value's path, the check's name and the facts' names."""
        names = " ".join([self.demand.slot, self.applied.check.node.template, *self.fact_names])
        return keywords(names) - _PATH_WORDS - keywords(as_text(self.demand.value))

    def outcome(self, with_action: bool = False) -> OutcomePhrase:
        """`with_action` adds what is done to the value: `block port 22`, and not just `22`."""
        demand, value = self.demand, as_words(as_text(self.demand.value))
        actions = acts_of(demand.event) if demand.event else []
        if demand.kind == "act":
            return OutcomePhrase("action", value)
        if with_action and len(actions) == 1:
            return OutcomePhrase("action", f"{as_words(actions[0][1])} {value}")
        _, *fields = demand.slot.split(".")
        names = [field for field in fields[-1:] if demand.kind == "value"] + self.fact_names
        usable = (name for name in names if len(name) > 2 and name.replace("_", "").isalpha())
        nouns = (as_words(name) for name in usable if keywords(name) - _PATH_WORDS)
        return OutcomePhrase(next(nouns, "answer"), value)


# By slot, then by the value's key.
TaskExpectations = dict[str, dict[str, ExpectedValue]]


def facts_in_criterion(criterion: str, task: Task) -> list[str | int | float]:
    """The task's facts that were filled into a semantic check's criterion."""
    facts = (
        fact for fact in scalars(replace_cells(task.record["task"])) if type(fact) is str or is_number(fact)
    )
    return [fact for fact in facts if any(find_value(criterion, as_text(fact)))]


def expectations_by_task(index: AuditIndex, tasks: list[Task]) -> dict[Task, TaskExpectations]:
    branch_facts = _branch_facts(index.rulebook)
    by_task: dict[Task, TaskExpectations] = {task: {} for task in tasks}
    for task, slots in by_task.items():
        for applied in task.checks:
            node = applied.check.node
            if node.role == "diagnostic" or applied.weight < 0:
                continue
            for demand in _demands(index, task, applied, branch_facts.get(node, [])):
                slot = slots.setdefault(_comparable_slot(demand.slot, task), {})
                if demand.key not in slot or (demand.wanted and not slot[demand.key].demand.wanted):
                    slot[demand.key] = ExpectedValue(demand, applied)
    return by_task


def _comparable_slot(slot: str, task: Task) -> str:
    """Replaces the task's own ids, so that `orders.A-1.status` and `orders.B-2.status` are one slot."""
    for fact in task.record["task"].values() if slot.startswith("episode.") else ():
        if type(value_of(fact)) in (str, int) and (key := str(fact)) and key in slot:
            slot = re.sub(rf'\.{re.escape(key)}(?=[.\[]|$)|\["?{re.escape(key)}"?\]', "[]", slot)
    return slot


def _demands(index: AuditIndex, task: Task, applied: AppliedCheck, fact_names: list[str]) -> Iterator[Demand]:
    for demand in index.demands(applied):
        facts = facts_in_criterion(as_text(demand.value), task) if demand.kind == "criterion" else []
        yield from [demand._replace(value=fact) for fact in facts] or [demand]
    for name in fact_names:
        if type(fact := task.record["task"].get(name)) is str:
            yield Demand(f"task.{name}", fact, True)


def _branch_facts(rulebook: Rulebook) -> dict[ast.Check, list[str]]:
    """The task facts that decide, through `if`, whether each check applies."""
    mentions = Mentions(rulebook.program, rulebook.reads)
    facts: dict[ast.Check, list[str]] = defaultdict(list)
    for branch in (node for rubric in rulebook.program.rubrics for node in ast.walk(rubric)):
        if isinstance(branch, ast.Branch):
            names = [m.name for m in mentions.within(branch.condition) if m.owners == (("episode", "task"),)]
            for check in (node for node in ast.walk(branch) if isinstance(node, ast.Check)):
                facts[check] += names
    return facts


def disagreement(
    slot: str, holders: Mapping[Task, ExpectedValue], by_task: Mapping[Task, TaskExpectations]
) -> dict[Task, ExpectedValue]:
    """The tasks on both sides of a disagreement about one value, each with what it expects. Empty if none.

    `holders` are the tasks that require or forbid the value, and `by_task` all the tasks to compare.
    """
    sides: dict[Task, ExpectedValue] = {}
    for holder, expectation in list(holders.items())[:_MAX_TASKS_COMPARED]:
        rivals = {
            task: rival
            for task, slots in by_task.items()
            if (rival := _rival(expectation.demand, by_task[holder][slot], slots.get(slot, {})))
        }
        if rivals:
            sides = {holder: expectation} | rivals | dict(holders) | rivals | sides
    return sides


def _rival(
    demand: Demand, ours: dict[str, ExpectedValue], theirs: dict[str, ExpectedValue]
) -> ExpectedValue | None:
    """What another task expects in the same slot instead."""
    opposite = theirs.get(demand.key)
    if opposite and opposite.demand.wanted == demand.wanted:
        return None
    instead, lacking = _only_in(theirs, ours, demand.wanted), _only_in(ours, theirs, demand.wanted)
    if not instead or (opposite and demand.kind == "act"):
        return opposite
    if demand.kind in ("value", "criterion"):
        return instead[0]
    # Tasks often need different tools. They disagree only where one tool takes the place of another.
    excluded = [other for other in instead if other.demand.key in ours]
    return instead[0] if len(instead) == len(lacking) == 1 else next(iter(excluded), opposite)


def _only_in(
    one: dict[str, ExpectedValue], other: dict[str, ExpectedValue], wanted: bool
) -> list[ExpectedValue]:
    return [
        expectation
        for key, expectation in one.items()
        if expectation.demand.wanted == wanted and not (key in other and other[key].demand.wanted == wanted)
    ]
