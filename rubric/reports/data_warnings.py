"""Warnings about the input that `report` and `compare` share."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rubric.analysis.dataset import Dataset
from rubric.analysis.rows import count_flagged
from rubric.analysis.setting_differences import MixedRubric, SettingDifference
from rubric.reports.document import ReportFinding
from rubric.reports.formatting import inflect, name_list, quoted
from rubric.support.display import plural


def input_warnings(datasets: Sequence[Dataset]) -> Iterator[ReportFinding]:
    """Warn of mixed engines, duplicates, checks left out, unused retractions, and tasks without facts."""
    if len(engines := {row.result.engine for dataset in datasets for row in dataset.rows}) > 1:
        message = (
            f"The results were graded by different versions of rubric: {name_list(sorted(engines))}. "
            "Versions can give different verdicts, so score all the dumps again with one version."
        )
        yield ReportFinding("mixed_engines", "warning", message)
    if count := sum(dataset.duplicates for dataset in datasets):
        message = f"{plural(count, 'result')} {inflect(count, 'was', 'were')} given twice, and counted once."
        yield ReportFinding("duplicates", "warning", message)
    if count := sum(dataset.possible_duplicates for dataset in datasets):
        message = (
            f"{plural(count, 'result')} {inflect(count, 'has', 'have')} the same model, task, trial "
            "and id as another. All are counted, so if they are duplicates, the figures are wrong."
        )
        yield ReportFinding("possible_duplicates", "warning", message)
    if partial := sum(count_flagged(dataset.rows, "partial") for dataset in datasets):
        message = f"Only some of the rubric's checks were run for {plural(partial, 'result')}."
        yield ReportFinding(
            "partial", "warning", f"{message} A result that passed those checks might fail the full rubric."
        )
    if skipped := [len(row.skipped) for dataset in datasets for row in dataset.rows if row.skipped]:
        checks, episodes = plural(sum(skipped), "check"), plural(len(skipped), "failed episode")
        message = (
            f"`--skip-failed` skipped {checks} in {episodes}. The episodes' pass rates are exact, and their "
            "scores are lower bounds. Rates of checks and buckets leave the skipped ones out, and so "
            "describe mostly the better episodes."
        )
        yield ReportFinding("skipped", "warning", message, {"flag": "skipped"})
    for retraction in datasets[0].unmatched_retractions:
        if all(retraction in dataset.unmatched_retractions for dataset in datasets):
            names = name_list([*retraction.model, *retraction.task, *retraction.id, *retraction.where])
            yield ReportFinding("idle_retraction", "warning", f"The retraction of {names} matches no result.")
    if missing := sorted({task for dataset in datasets for task in dataset.tasks_without_facts}):
        message = f"The tasks file has no row for {plural(len(missing), 'task')}: {name_list(missing)}."
        yield ReportFinding("tasks_without_facts", "warning", message)


def retraction_warnings(datasets: Sequence[Dataset]) -> Iterator[ReportFinding]:
    reasons = Counter(cause.reason for dataset in datasets for cause in dataset.retracted.values())
    if total := reasons.total():
        message = (
            f"{plural(total, 'result')} {inflect(total, 'is', 'are')} withdrawn, and left out of every figure"
        )
        why = (
            f": {quoted(min(reasons).rstrip('.'), 200)}"
            if len(reasons) == 1
            else f", for {len(reasons)} reasons"
        )
        yield ReportFinding("withdrawn", "warning", f"{message}{why}.", {"withdrawn": "any"})


def setting_warnings(
    differences: Sequence[SettingDifference], mixed: Sequence[MixedRubric]
) -> Iterator[ReportFinding]:
    """Warn of rubric versions, judges and settings that differ between groups."""
    for rubric in mixed:
        message = (
            f"{quoted(rubric.rubric)} was graded under {len(rubric.versions)} different rubric versions. "
            "Score all the dumps again with one version before comparing them."
        )
        yield ReportFinding("mixed_rubrics", "warning", message)
    if any(difference.field == "judge_hash" for difference in differences):
        yield ReportFinding("mixed_judges", "warning", "The results were not all decided by the same judge.")
    if settings := [difference.field for difference in differences if difference.field != "judge_hash"]:
        message = f"Some settings differ between the runs and may affect the results: {name_list(settings)}."
        yield ReportFinding("drift", "warning", message)
