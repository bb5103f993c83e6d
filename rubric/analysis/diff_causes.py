"""Finds the checks through which an episode's status or score moved, and the changes behind that.

A cause is a difference that the two results record and that could have moved the check. Where there are
several, the results cannot tell which of them did.
"""

from collections.abc import Iterable, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

from rubric.analysis.diff_checks import (
    CheckEdit,
    CheckKey,
    CheckPair,
    GradedCheck,
    edits_of,
    expression_changed,
)
from rubric.analysis.episode_pairing import EpisodePair, Matcher
from rubric.model.result import ThresholdRecord

ChangeCause = Literal[
    "check_edited",
    "check_added",
    "check_removed",
    "threshold",  # a `pass if` was edited, added or removed
    "rubric",  # the rubric's hash differs, and the check's recorded text does not
    "judge",  # another judge decided the check
    "votes",  # the same judge answered the same question differently
    "judge_error",  # the judge gave a verdict on one side only
    "label",  # a label overrode the judge
    "checks_left_out",  # by `--only` or `--skip-failed`
    "engine",
    "transcript",
    "unreadable_row",
    "task_facts",
    "meta",
    "not_recorded",
]
ThresholdPair = tuple[ThresholdRecord | None, ThresholdRecord | None]


def in_order(causes: Iterable[ChangeCause]) -> list[ChangeCause]:
    return sorted(set(causes), key=get_args(ChangeCause).index)


@dataclass
class RegradedEpisode:
    """Two results of one episode. `one_sided` has the checks that no result of the other side has."""

    pair: EpisodePair
    checks: list[CheckPair]
    one_sided: Set[CheckKey]

    @cached_property
    def may_be_edited(self) -> bool:
        """Whether a difference between the checks can come from an edit of the rubric."""
        old, new = self.pair.old.result, self.pair.new.result
        return not self.is_unread and not (old.rubric_hash and old.rubric_hash == new.rubric_hash)

    @cached_property
    def is_unread(self) -> bool:
        return "unreadable" in self.pair.old.flags or "unreadable" in self.pair.new.flags

    @cached_property
    def thresholds(self) -> list[ThresholdPair]:
        matcher = Matcher(self.pair.old.result.thresholds, self.pair.new.result.thresholds)
        renamed = {old.key[0]: new.key[0] for old, new in self.checks if old and new}
        return [
            *matcher.take(lambda each: (each.rubric, each.rule)),
            *matcher.take(lambda each: (renamed.get(each.rubric, each.rubric),)),
            *((each, None) for each in matcher.old),
            *((None, each) for each in matcher.new),
        ]

    def edits(self, check: CheckPair) -> list[CheckEdit]:
        if not self.may_be_edited or self._is_left_out(*check):
            return []
        return edits_of(check, self.one_sided)

    def is_edited(self, threshold: ThresholdPair) -> bool:
        old, new = threshold
        if not self.may_be_edited or self._is_left_out(old, new):
            return False
        return not old or not new or expression_changed(old.rule, new.rule)

    def _is_left_out(self, old: object, new: object) -> bool:
        return (not old and self.pair.old.result.partial) or (not new and self.pair.new.result.partial)

    def explain_flip(self) -> tuple[list[CheckPair], list[ChangeCause]]:
        """The checks through which the status changed, and the causes."""
        if self.is_unread:
            return [], ["unreadable_row"]
        checks = [check for check in self.checks if self._flips(*map(_deciding_status, check))]
        causes: list[ChangeCause] = []
        for old, new in self.thresholds:
            if self._flips(*(each.status if each else "pass" for each in (old, new))):
                causes += self._threshold_causes(old, new)
                if old and new:
                    checks += [
                        check
                        for check in self.checks
                        if check.latest.key[0] in (old.rubric, new.rubric)
                        and (
                            _moves_score(check)
                            or (_erred_once(check) and "error" in (old.status, new.status))
                        )
                        and check not in checks
                    ]
        codes = {self.pair.old.result.code, self.pair.new.result.code}
        if "no_required_check" in codes and not checks:
            checks = [c for c in self.checks if len({bool(each and each.decides) for each in c}) > 1]
        if "run_error" in codes and ("died" in self.pair.old.flags) != ("died" in self.pair.new.flags):
            causes.append("transcript")
        return checks, self._all_causes(checks, causes)

    def explain_score(self) -> tuple[list[CheckPair], list[ChangeCause]]:
        """The checks through which the score moved, and the causes."""
        if self.is_unread:
            return [], ["unreadable_row"]
        checks = list(filter(_moves_score, self.checks))
        return checks, self._all_causes(checks, [])

    def changes_beside(self, checks: list[CheckPair]) -> list[ChangeCause]:
        """What else may have mattered, if one of these checks was added or removed.

        Only one side has an outcome for such a check, and it might have had another on the other side.
        """
        alone = [check.latest for check in checks if {"added", "removed"} & set(self.edits(check))]
        if not alone:
            return []
        causes = self._input_causes(rubric=False)
        if self.pair.differs_in("judge_hash") and any(check.answers for check in alone):
            causes.append("judge")
        return causes

    def _all_causes(self, checks: list[CheckPair], others: list[ChangeCause]) -> list[ChangeCause]:
        causes = [*others, *(cause for check in checks for cause in self.causes(check))]
        return in_order(causes or self._input_causes(rubric=True) or ["not_recorded"])

    def _flips(self, old: str, new: str) -> bool:
        """Whether a change between these statuses accounts for the episode's old status, or its new one."""
        return old != new and (
            old == self.pair.old.result.status != "pass" or new == self.pair.new.result.status != "pass"
        )

    def _threshold_causes(
        self, old: ThresholdRecord | None, new: ThresholdRecord | None
    ) -> list[ChangeCause]:
        if self._is_left_out(old, new):
            return ["checks_left_out"]
        if self.is_edited((old, new)):
            return ["threshold"]
        return [] if old and new and old.minimum == new.minimum else self._input_causes(rubric=True)

    def causes(self, check: CheckPair) -> list[ChangeCause]:
        """The recorded differences that could have changed this check's part in the result."""
        old, new = check
        if self._is_left_out(old, new) or any(each and each.status == "skipped" for each in check):
            return ["checks_left_out"]
        edits = set(self.edits(check))
        if edits & {"added", "removed"} and self._has_same_facts:
            return ["check_added" if new else "check_removed"]
        causes: list[ChangeCause] = ["check_edited"] if edits & {"expression", "role", "weight"} else []
        if "weight" in edits and not self._has_same_facts:
            causes.append("task_facts")
        if not old or not new:
            # Which checks apply depends on the task's facts and `meta`, never on what the agent did.
            causes = [cause for cause in self._input_causes(rubric=True) if cause != "transcript"]
        elif check.outcome_changed or not causes:
            judged = self._judge_causes(old, new)
            causes += judged
            # One answer decides which question comes next, so only the first tells that the evidence changed.
            if not judged or _questions(old)[:1] != _questions(new)[:1]:
                causes += self._input_causes(rubric="expression" not in edits)
        return in_order(causes or ["not_recorded"])

    def _judge_causes(self, old: GradedCheck, new: GradedCheck) -> list[ChangeCause]:
        earlier = {answer.question: answer for answer in old.answers}
        causes: list[ChangeCause] = []
        for after in new.answers:
            before = earlier.get(after.question)
            if before is None or (before.verdict, before.level) == (after.verdict, after.level):
                continue
            if before.overridden or after.overridden:
                causes.append("label")
            elif "error" in (before.verdict, after.verdict):
                causes.append("judge_error")
            else:
                causes.append("judge" if self.pair.differs_in("judge_hash") else "votes")
        if old.answers and new.answers and _questions(old)[0] != _questions(new)[0]:
            # The question changed, so nothing shows whether the other judge would have agreed.
            causes += ["judge"] if self.pair.differs_in("judge_hash") else []
        if _has_failed_vote(old) != _has_failed_vote(new):
            causes.append("judge_error")
        return causes

    @property
    def _has_same_facts(self) -> bool:
        return self.pair.old.result.task == self.pair.new.result.task

    def _input_causes(self, rubric: bool) -> list[ChangeCause]:
        """The differences that any check may depend on, since it can read them through a `let`."""
        pair, old, new = self.pair, self.pair.old.result, self.pair.new.result
        found: dict[ChangeCause, bool] = {
            "rubric": rubric and pair.differs_in("rubric_hash"),
            "engine": pair.differs_in("engine"),
            "transcript": pair.same_transcript is False,
            "task_facts": not self._has_same_facts,
            # Every rerun has its own costs and times, so `meta` tells something only of the same run.
            "meta": pair.same_transcript is True and old.meta != new.meta,
            "not_recorded": pair.same_transcript is None or not (old.rubric_hash and new.rubric_hash),
        }
        return [cause for cause, is_found in found.items() if is_found]


def _questions(check: GradedCheck) -> list[str]:
    return [answer.question for answer in check.answers]


def _has_failed_vote(check: GradedCheck) -> bool:
    return any(answer.verdict == "error" for answer in check.answers)


def _deciding_status(check: GradedCheck | None) -> str:
    return check.status if check and check.decides else "pass"


def _erred_once(check: CheckPair) -> bool:
    return sum(bool(each and each.status == "error" and each.role != "diagnostic") for each in check) == 1


def _moves_score(check: CheckPair) -> bool:
    return _share_of_score(check.old) != _share_of_score(check.new)


def _share_of_score(check: GradedCheck | None) -> tuple[float, float]:
    """The weight that the check earned or cost, and the weight that it offered."""
    if not check or check.role == "diagnostic":
        return 0, 0
    return check.weight * (check.credit if check.weight > 0 else 1 - check.credit), max(check.weight, 0)
