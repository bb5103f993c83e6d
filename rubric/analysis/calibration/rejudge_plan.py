"""Finds the labelled questions in the rubric's current wording, without asking the judge."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from rubric.analysis.calibration.label_causes import UnusedLabels, by_cause, describe_unused
from rubric.analysis.calibration.label_matching import LabelMatch, LabelMatcher
from rubric.analysis.calibration.run_checks import CheckKeys, RunCheck
from rubric.judging.judgement import build_judgement, question_key
from rubric.judging.storage.labels import Labels, SheetRow
from rubric.model.episode import Episode, UnreadableRow
from rubric.model.judgement import JudgementRecord
from rubric.model.question import Question
from rubric.scoring.grading import Grader
from rubric.support.errors import RubricError

_Group = tuple[str, str]
# These are reported even for a label that another check can still use.
_EDITS = ("ambiguous", "facts_changed", "levels_changed", "evidence_changed")


class QuestionToAsk(NamedTuple):
    """A label in one check. `before` is the earlier judgement, or else the old question, to be asked."""

    group: _Group
    row: SheetRow
    label: bool | int
    question: Question
    is_reworded: bool
    wants_before: bool
    before: JudgementRecord | Question | None
    episodes: list[str]


def plan_questions(
    grader: Grader,
    episodes: Iterable[Episode | UnreadableRow],
    labels: Labels,
    earlier: Iterable[RunCheck] | None,
) -> tuple[list[QuestionToAsk], list[UnusedLabels]]:
    """What to ask, and the labels that are left out. `earlier` has the checks of the run to compare with."""
    before = None if earlier is None else _earlier_judgements(earlier, labels)
    matcher, questions = LabelMatcher(labels), dict[tuple[str, str | None], Question]()
    for check, asked in _open_checks(grader, episodes):
        if matcher.add(check):
            questions |= {
                (check.key, key): question for key, question in zip(check.questions, asked, strict=True)
            }
    found = matcher.finish()
    plan: dict[tuple[_Group, str], QuestionToAsk] = {}
    ids: dict[tuple[_Group, str], list[str]] = defaultdict(list)
    for match in found.matches:
        ids[match.check.group, match.row.key].append(match.check.episode.id)
    for match in found.matches:
        row, check, judgement = match
        if (label := labels.label_of(row.key, len(judgement.levels))) is None:
            continue
        question = questions[check.key, judgement.question]
        if before is None:
            old: JudgementRecord | Question | None = _old_question(match, question)
        else:
            old = before.get((check.group, row.key)) or before.get((None, row.key))
        wants_before = before is not None or match.is_reworded
        key = check.group, row.key
        plan.setdefault(
            key,
            QuestionToAsk(check.group, row, label, question, match.is_reworded, wants_before, old, ids[key]),
        )
    causes = found.unmatched | {key: cause for key, cause in found.causes.items() if cause in _EDITS}
    left_out = by_cause({key: cause for key, cause in causes.items() if key not in labels.blank}, labels)
    if not plan:
        raise RubricError(
            f"no label matches a question of this run: {describe_unused(left_out)}", _advice(left_out)
        )
    order = {(check.rubric.name, check.node.template): n for n, check in enumerate(grader.rulebook.checks)}
    lines = {key: n for n, key in enumerate(labels.rows)}
    return sorted(plan.values(), key=lambda each: (order[each.group], lines[each.row.key])), left_out


def _advice(left_out: list[UnusedLabels]) -> str:
    causes = {each.cause for each in left_out}
    restore = "restore the names of the rubric and the check, which link the labels to the new wording"
    same_run = "use the same dump and flags as in the run that the label sheet was drawn from"
    if "check_missing" in causes:
        return restore
    if "not_in_run" in causes:
        return f"{same_run}, and {restore}"
    return f"{same_run}, and reword one criterion of a check at a time"


def distinct_questions(plan: Iterable[QuestionToAsk]) -> list[Question]:
    asked = (question for each in plan for question in (each.question, each.before))
    return list(dict.fromkeys(question for question in asked if isinstance(question, Question)))


def _open_checks(
    grader: Grader, episodes: Iterable[Episode | UnreadableRow]
) -> Iterator[tuple[RunCheck, list[Question]]]:
    """Each check with all that it may ask, and a judgement without votes for each of those questions."""
    keys = CheckKeys()
    for episode in episodes:
        if isinstance(episode, UnreadableRow):
            continue
        grading = grader.start(episode)
        records, asked = [], []
        for check in grading.checks:
            by_key = {question_key(question): question for question in grading.questions_of(check)}
            record = replace(grader.blank_records[check.applied.check], name=check.applied.name)
            record.judgements = [
                build_judgement(question, key, [], 1).record for key, question in by_key.items()
            ]
            record.criteria = grader.criteria[check.applied.check]
            records.append(record)
            asked.append(list(by_key.values()))
        row = episode.record
        checks = keys.of_episode((row["model"], row["task_id"], row["id"], row["trial"]), records)
        yield from zip(checks, asked, strict=True)


def _old_question(match: LabelMatch, question: Question) -> Question | None:
    """None if it is the new one, or if the sheet does not have its criterion exactly."""
    old = question._replace(criterion=match.row.question.criterion, template=match.row.question.template)
    return old if match.is_reworded and question_key(old) == match.row.key else None


def _earlier_judgements(
    checks: Iterable[RunCheck], labels: Labels
) -> dict[tuple[_Group | None, str], JudgementRecord]:
    """By check and question key. Under None is the row's own question, for a check that was renamed since."""
    matcher = LabelMatcher(labels)
    for check in checks:
        matcher.add(check)
    matches = matcher.finish().matches
    if not matches:
        raise RubricError(
            "no labelled question is in the results of `--before`",
            "use the results that the label sheet was drawn from",
        )
    judgements: dict[tuple[_Group | None, str], JudgementRecord] = {
        (None, key): match.judgement for key, match in matcher.asked.items()
    }
    return judgements | {(check.group, row.key): judgement for row, check, judgement in matches}
