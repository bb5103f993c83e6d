"""Matches the rows that were drawn for one check in one episode with the questions that it asks now."""

from collections import Counter
from collections.abc import Sequence, Set
from typing import NamedTuple

from rubric.analysis.calibration.label_causes import Cause
from rubric.analysis.calibration.rewording import condition_of, facts_in, has_same_facts
from rubric.analysis.calibration.run_checks import RunCheck
from rubric.judging.judgement import question_key
from rubric.judging.storage.label_cells import as_question, passages_text
from rubric.judging.storage.labels import SheetRow
from rubric.model.judgement import JudgementRecord
from rubric.model.question import Question
from rubric.support.display import printable


class RowOutcome(NamedTuple):
    row: SheetRow
    check: RunCheck
    outcome: JudgementRecord | Cause


class _Candidate(NamedTuple):
    """A question that the check asks, and that no row of its own has."""

    judgement: JudgementRecord
    question: Question
    condition: str | None


class _Edit(NamedTuple):
    """How a check's conditions changed, as far as the sheet tells. `condition` is the row's old one."""

    condition: str | None
    added: set[str]
    is_kept: bool = False
    has_fewer: bool = False


def match_rows(
    rows: Sequence[SheetRow], drawn: str, check: RunCheck, unchanged: Set[str]
) -> list[RowOutcome]:
    """`drawn` is the check's key in the sheet. `unchanged` has the conditions that are known to be old."""
    own = {judgement.question: judgement for judgement in check.result.judgements}
    in_rows, criteria = {row.key for row in rows}, check.result.criteria
    candidates = [
        _Candidate(judgement, question := as_question(judgement), condition_of(question, criteria))
        for key, judgement in own.items()
        if key not in in_rows
    ]
    asked = {condition_of(as_question(judgement), criteria) for judgement in own.values()}
    outcomes = [
        own.get(row.key)
        or _successor(row, _edit(row, drawn, criteria, unchanged), candidates, criteria, asked)
        for row in rows
    ]
    claims = Counter(outcome.question for outcome in outcomes if not isinstance(outcome, str))
    return [
        RowOutcome(
            row, check, outcome if isinstance(outcome, str) or claims[outcome.question] == 1 else "ambiguous"
        )
        for row, outcome in zip(rows, outcomes, strict=True)
    ]


def _edit(row: SheetRow, drawn: str, criteria: list[str], unchanged: Set[str]) -> _Edit:
    old = next((origin.criteria for origin in row.checks if drawn in origin.drawn), [])
    if not old:
        kept = [
            template
            for template in sorted(unchanged)
            if facts_in(row.question.criterion, template) is not None
        ]
        return _Edit(kept[0] if kept else None, set(criteria) - unchanged, is_kept=bool(kept))
    removed, added = Counter(old) - Counter(criteria), Counter(criteria) - Counter(old)
    condition = condition_of(row.question, old)
    is_kept = not added or (condition is not None and condition not in removed)
    return _Edit(condition, set(added), is_kept, has_fewer=added.total() < removed.total())


def _successor(
    row: SheetRow, edit: _Edit, candidates: list[_Candidate], criteria: list[str], asked: Set[str | None]
) -> JudgementRecord | Cause:
    """The new wording of the row's question, or why there is none."""
    old = row.question
    alike = [each for each in candidates if _has_same_evidence(row, each.question)]
    if any(each.question.criterion == old.criterion for each in alike):
        return (
            "evidence_changed"
            if any(each.question.levels == old.levels for each in alike)
            else "levels_changed"
        )
    if not alike:
        is_its_condition = len(criteria) <= 1 or any(
            each.question.criterion == old.criterion or (not edit.is_kept and each.condition in edit.added)
            for each in candidates
        )
        return "evidence_changed" if candidates and is_its_condition else "not_asked"
    if not criteria:
        return "old_results"
    if edit.is_kept:
        return "facts_changed" if any(each.condition == edit.condition for each in alike) else "not_asked"
    new = [each for each in alike if each.condition is None or each.condition in edit.added]
    if not new:
        return "not_asked"
    conditions = {each.condition for each in new}
    # A new condition that was not asked may have this evidence too.
    if len(conditions) > 1 or not edit.added <= asked or edit.has_fewer or not old.criterion:
        return "ambiguous"
    if (condition := conditions.pop()) is None:
        return "ambiguous"
    new = [
        each
        for each in new
        if has_same_facts(old.criterion, edit.condition, each.question.criterion, condition)
    ]
    if len(new) != 1:
        return "ambiguous" if new else "facts_changed"
    return new[0].judgement if new[0].question.levels == old.levels else "levels_changed"


def _has_same_evidence(row: SheetRow, new: Question) -> bool:
    """Compare hashes, which survive a spreadsheet's edits, and texts, which survive redaction."""
    old = row.question
    return question_key(new._replace(criterion=old.criterion, levels=old.levels)) == row.key or (
        _as_shown(new) == _as_shown(old)
    )


def _as_shown(question: Question) -> list[str]:
    texts = map(passages_text, (question.evidence, question.context))
    return [printable(text.replace("\r\n", "\n")).strip() for text in texts]
