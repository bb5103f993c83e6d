"""Finds the labels of `--labels` that overrode no verdict, from the results, whichever engine made them."""

import msgspec

from rubric.analysis.calibration.label_causes import Cause, by_cause, describe_unused
from rubric.analysis.calibration.label_matching import LabelMatcher
from rubric.analysis.calibration.run_checks import CheckKeys, episode_key, identity_of
from rubric.judging.storage.labels import Labels
from rubric.model.result import ResultRecord
from rubric.support import jsontext
from rubric.support.display import plural

_ABSENT: tuple[Cause, ...] = ("check_missing", "episode_missing", "not_in_run")
_HELP = (
    "\n  = help: a label overrides only the wording that it was given for; "
    "`rubric rejudge RUBRICS DUMP --labels SHEET` tries a new wording on the labels"
)


class OverrideUse:
    def __init__(self, labels: Labels) -> None:
        self._matcher = LabelMatcher(labels)
        self._keys = CheckKeys()
        self._knows_episodes = all(row.checks for row in labels.rows.values())
        self._is_empty = True

    def add_line(self, line: bytes) -> None:
        """Add the next result of a run."""
        self._add(msgspec.convert(jsontext.loads(line), ResultRecord), self._keys)

    def add(self, result: ResultRecord) -> None:
        """Add a result that is no part of a sequence, so that a long-lived caller's memory does not grow."""
        self._add(result, CheckKeys())

    def _add(self, result: ResultRecord, keys: CheckKeys) -> None:
        self._is_empty = False
        matcher, identity = self._matcher, identity_of(result)
        if self._knows_episodes and episode_key(identity) not in matcher.episodes:
            asked = {judgement.question for check in result.checks for judgement in check.judgements}
            if all(key not in matcher.labels.rows or key in matcher.asked for key in asked):
                return
        checks = [check for check in result.checks if check.semantic] or result.checks[:1]
        for check in keys.of_episode(identity, checks):
            matcher.add(check)

    def warnings(self, is_selection: bool = False) -> list[str]:
        """`is_selection` says that flags left episodes or checks out of the run."""
        if self._is_empty:
            return []
        labels, found = self._matcher.labels, self._matcher.finish()
        reworded: dict[str, Cause] = {
            match.row.key: "reworded" for match in found.matches if match.is_reworded
        }
        given, causes = labels.rows.keys() - labels.blank, found.causes | reworded
        unused: dict[str, Cause] = {
            key: "not_selected" if is_selection and causes[key] in _ABSENT else causes[key]
            for key in given - self._matcher.asked.keys()
        }
        # Another check still asks the old question.
        partly = {key: cause for key, cause in reworded.items() if key in given and key not in unused}
        total = plural(len(given), "label")
        outcomes = {"had no effect": unused, "applied in only some of their checks": partly}
        warnings = [
            f"{len(each):,} of {total} {what}: {describe_unused(by_cause(each, labels))}"
            for what, each in outcomes.items()
            if each
        ]
        if partly or {"reworded", "ambiguous"} & set(unused.values()):
            warnings[-1] += _HELP
        return warnings
