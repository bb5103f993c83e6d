"""Finds the question in a run that each label of a sheet is for.

A label is for its own question, wherever that is asked. It is carried over to a new wording only in an
episode and a check that it was drawn for, on the same evidence, the same facts and the same condition.
"""

from collections import defaultdict
from collections.abc import Set
from dataclasses import dataclass, field
from typing import NamedTuple

from rubric.analysis.calibration.label_causes import REASONS, Cause
from rubric.analysis.calibration.rewording import condition_of
from rubric.analysis.calibration.row_matching import RowOutcome, match_rows
from rubric.analysis.calibration.run_checks import RunCheck
from rubric.judging.storage.label_cells import as_question
from rubric.judging.storage.labels import Labels, SheetRow
from rubric.model.judgement import JudgementRecord

_Group = tuple[str, str]


class LabelMatch(NamedTuple):
    row: SheetRow
    check: RunCheck
    judgement: JudgementRecord

    @property
    def is_reworded(self) -> bool:
        return self.row.key != self.judgement.question


@dataclass
class MatchedLabels:
    """Rows with a blank label are matched too, since their questions must not be taken for another row's.

    Attributes:
        drawn: The checks of the run that are in the sheet's sample.
        matches: In those checks. A row whose checks are gone has the first that asks its question.
        causes: By question key, why a row has no match in some check that it was drawn for.
    """

    drawn: list[RunCheck]
    matches: list[LabelMatch] = field(default_factory=list)
    causes: dict[str, Cause] = field(default_factory=dict)

    @property
    def unmatched(self) -> dict[str, Cause]:
        """The causes of the rows that have no match at all."""
        matched = {match.row.key for match in self.matches}
        return {key: cause for key, cause in self.causes.items() if key not in matched}


class LabelMatcher:
    """Receives each check of a run, and keeps only those that the label sheet refers to."""

    def __init__(self, labels: Labels) -> None:
        self.labels = labels
        self.asked: dict[str, LabelMatch] = {}
        """By question key, the first check that asks a row's own question."""
        self._rows: dict[str, list[SheetRow]] = defaultdict(list)
        for row in labels.rows.values():
            for key in sorted(row.drawn):
                self._rows[key].append(row)
        self.episodes = {key for row in labels.rows.values() for key in _episode_keys(row)}
        self._episodes_found: set[str] = set()
        self._drawn: dict[str, tuple[str, RunCheck]] = {}

    def add(self, check: RunCheck) -> bool:
        """Returns whether the check was kept."""
        known = len(self.asked)
        if check.episode.key in self.episodes:
            self._episodes_found.add(check.episode.key)
        for judgement in check.result.judgements:
            if row := self.labels.rows.get(judgement.question or ""):
                self.asked.setdefault(row.key, LabelMatch(row, check, judgement))
        if key := check.key if check.key in self._rows else self._key_before_renaming(check):
            self._drawn[check.key] = key, check
        return key is not None or len(self.asked) > known

    def _key_before_renaming(self, check: RunCheck) -> str | None:
        """The key of a drawn check that asked the same question in this episode, and is no longer there."""
        for row in filter(None, map(self.labels.rows.get, check.questions)):
            for origin in row.checks:
                if (origin.rubric, origin.name) not in check.episode.checks:
                    for key in row.drawn & origin.drawn.keys():
                        if origin.drawn[key] == check.episode.key:
                            return key
        return None

    def finish(self) -> MatchedLabels:
        unchanged = self._unchanged_conditions()
        attempts = [
            attempt
            for key, check in self._drawn.values()
            for attempt in match_rows(self._rows[key], key, check, unchanged[check.group])
        ]
        found = MatchedLabels([check for _, check in self._drawn.values()])
        causes: dict[str, set[Cause]] = defaultdict(set)
        for row, check, outcome in self._without_doubtful(attempts):
            if isinstance(outcome, str):
                causes[row.key].add(outcome)
            else:
                found.matches.append(LabelMatch(row, check, outcome))
        present = {key for key, _ in self._drawn.values()}
        for row in self.labels.rows.values():
            if not row.drawn or row.drawn - present:
                causes[row.key].add(self._why_absent(row, present))
            if row.key in self.asked and not row.drawn & present:
                found.matches.append(self.asked[row.key])
        found.causes = {key: min(each, key=list(REASONS).index) for key, each in causes.items()}
        return found

    def _unchanged_conditions(self) -> dict[_Group, set[str]]:
        """The conditions of each check that still give a criterion which the sheet has for that check."""
        in_sheet = {
            (check.group, row.question.criterion)
            for key, check in self._drawn.values()
            for row in self._rows[key]
        }
        unchanged: dict[_Group, set[str]] = defaultdict(set)
        for _, check in self._drawn.values():
            for judgement in check.result.judgements:
                if (check.group, judgement.criterion) in in_sheet:
                    unchanged[check.group].add(
                        condition_of(as_question(judgement), check.result.criteria) or ""
                    )
        return unchanged

    def _without_doubtful(self, attempts: list[RowOutcome]) -> list[RowOutcome]:
        """Withdraw the new wordings that look certain in one episode, but not in the whole run."""
        criteria = {row.question.criterion for row in self.labels.rows.values()}
        doubtful_checks = {check.group for _, check, outcome in attempts if outcome == "ambiguous"}
        questions: dict[tuple[str, _Group], set[str | None]] = defaultdict(set)
        for row, check, outcome in attempts:
            if not isinstance(outcome, str):
                questions[row.key, check.group].add(outcome.question)

        def is_doubtful(row: SheetRow, check: RunCheck, outcome: JudgementRecord | Cause) -> bool:
            if isinstance(outcome, str) or outcome.question == row.key:
                return False
            checks_swapped_names = row.key in self.asked and outcome.criterion in criteria
            differs_by_task = len(questions[row.key, check.group]) > 1
            return check.group in doubtful_checks or checks_swapped_names or differs_by_task

        return [each._replace(outcome="ambiguous") if is_doubtful(*each) else each for each in attempts]

    def _why_absent(self, row: SheetRow, present: set[str]) -> Cause:
        if not (episodes := _episode_keys(row, present)):
            return "not_in_run"
        return "check_missing" if episodes & self._episodes_found else "episode_missing"


def _episode_keys(row: SheetRow, but_for_checks: Set[str] = frozenset()) -> set[str]:
    pairs = (pair for origin in row.checks for pair in origin.drawn.items())
    return {episode for check, episode in pairs if check not in but_for_checks}
