"""The tables of a diff."""

from collections.abc import Iterator, Sequence

from rubric.analysis.diff import ChangedEpisode, Diff, UnpairedEpisode
from rubric.analysis.diff_causes import ChangeCause
from rubric.analysis.diff_edits import CheckDiff, CheckVersion
from rubric.analysis.fields import to_label
from rubric.analysis.rows import group_by
from rubric.reports.cells import (
    BLANK,
    bounded_rate_cell,
    count_cell,
    outcome_cells,
    outcome_column,
    range_note,
    text_cell,
)
from rubric.reports.document import Column, ReportCell, Table, TableRow
from rubric.results.outcomes import Outcome
from rubric.support.display import plural

_OUTCOMES: list[Outcome] = ["pass", "fail", "error", "died", "empty"]
_CSV_CAUSES: dict[ChangeCause, str] = {
    "check_edited": "check edited",
    "check_added": "check added",
    "check_removed": "check removed",
    "threshold": "pass if edited",
    "rubric": "rubric edited elsewhere",
    "judge": "another judge",
    "votes": "same judge, other votes",
    "judge_error": "judge error",
    "label": "label override",
    "checks_left_out": "checks left out",
    "engine": "engine",
    "transcript": "transcript",
    "unreadable_row": "unreadable row",
    "task_facts": "task facts",
    "meta": "meta",
    "not_recorded": "not recorded",
}
_CAUSE_TEXTS: dict[ChangeCause, str] = {**_CSV_CAUSES, "rubric": "rubric hash"}
_EPISODE_COLUMNS = [
    Column("model", "model", "label", optional=True),
    Column("id", "episode", "label"),
    Column("task_id", "task", "label", optional=True),
    Column("trial", "trial", "label", optional=True),
]
_LONG_EXPRESSION = 300
_CONTEXT = 60


def _causes_cell(causes: Sequence[ChangeCause]) -> ReportCell:
    return text_cell(" + ".join(_CAUSE_TEXTS[cause] for cause in causes))


def _csv_causes_cell(causes: Sequence[ChangeCause]) -> ReportCell:
    """Scripts match on the CSV values, so those do not follow changes to the text."""
    return text_cell(" + ".join(_CSV_CAUSES[cause] for cause in causes))


def _score_cell(score: float) -> ReportCell:
    return ReportCell(f"{score:.3f}", score)


def sides_table(diff: Diff) -> Table:
    columns = [
        Column("side", "", "label"),
        Column("label", "results", "label"),
        *(Column(key, key.replace("_", " ")) for key in ("pass_rate", "mean_score", "episodes")),
        *(outcome_column(each, optional=each not in ("pass", "fail"), csv_last=False) for each in _OUTCOMES),
    ]
    rows = [
        TableRow(
            [
                *map(text_cell, (name, side.label)),
                bounded_rate_cell(side.outcomes.pass_bounds),
                _score_cell(side.mean_score),
                count_cell(side.episodes),
                *outcome_cells(side.outcomes, _OUTCOMES),
            ]
        )
        for name, side in (("old", diff.old), ("new", diff.new))
    ]
    return Table("sides", "", columns, rows, range_note(s.outcomes.pass_bounds for s in (diff.old, diff.new)))


def causes_table(diff: Diff) -> Table:
    columns = [
        Column("causes", "", "label", shown=False),
        Column("changes", "what changed", "label", in_csv=False),
        Column("gained", "now pass"),
        Column("lost", "no longer pass"),
        Column("other", "between fail and error", optional=True),
    ]
    by_causes = group_by(diff.flipped, lambda episode: tuple(episode.causes))
    rows = []
    for causes, episodes in sorted(by_causes.items(), key=lambda item: -len(item[1])):
        gained = sum(episode.new_status == "pass" for episode in episodes)
        lost = sum(episode.old_status == "pass" for episode in episodes)
        counts = map(count_cell, (gained, lost, len(episodes) - gained - lost))
        rows.append(TableRow([_csv_causes_cell(causes), _causes_cell(causes), *counts]))
    notes = []
    if any(len(check.causes) > 1 for episode in diff.flipped for check in episode.checks):
        notes.append(
            "If several changes affect one check, the results cannot tell which of them was the cause."
        )
    if count := sum(episode.for_display.changes != episode.causes for episode in diff.flipped):
        notes.append(
            f"In {plural(count, 'episode')} with an added or removed check, something else changed too. "
            "The list of episodes shows what."
        )
    return Table("causes", "Status changes by cause", columns, rows, " ".join(notes))


def edits_table(diff: Diff) -> Table:
    """Each side has a row of its own, so that the two texts line up."""
    columns = [
        Column("check", "check", "label"),
        Column("edit", "edit", "label"),
        Column("side", "", "label"),
        Column("value", "", "text"),
    ]
    rows = [
        TableRow(list(map(text_cell, (name, *line))))
        for name, check in zip(_check_names(diff), diff.checks, strict=True)
        for line in _edit_lines(check)
    ]
    return Table("edits", "Edits to checks", columns, rows, max_rows=30)


def _edit_lines(check: CheckDiff) -> Iterator[tuple[str, str, str]]:
    for edit in check.edits:
        values = {
            side: _edited_value(each, edit) for side, each in (("old", check.old), ("new", check.new)) if each
        }
        start = _start_of_excerpt(list(values.values()))
        yield from ((edit, side, "… " * bool(start) + text[start:]) for side, text in values.items())


def _start_of_excerpt(texts: list[str]) -> int:
    """A cell shows only the start of a long text, so it begins a few words before the first difference."""
    if len(texts) < 2 or max(map(len, texts)) <= _LONG_EXPRESSION:
        return 0
    differences = (index for index, (old, new) in enumerate(zip(*texts, strict=False)) if old != new)
    return texts[0].rfind(" ", 0, max(0, next(differences, min(map(len, texts))) - _CONTEXT)) + 1


def _edited_value(version: CheckVersion, edit: str) -> str:
    expression = " ".join((version.expression or "(not recorded)").split())
    if edit in ("added", "removed"):
        return f"{version.role}: {expression}"
    if edit == "renamed":
        return f"{version.rubric}: {version.name}"
    return expression if edit == "expression" else to_label(getattr(version, edit))


def _check_names(diff: Diff) -> list[str]:
    several_rubrics = len({check.rubric for check in diff.checks}) > 1
    return [f"{check.rubric}: {check.name}" if several_rubrics else check.name for check in diff.checks]


def checks_table(diff: Diff) -> Table:
    columns = [
        Column("check", "check", "label"),
        Column("changed", "check outcome changed"),
        Column("flipped", "episode status changed"),
    ]
    rows = [
        TableRow(
            [
                text_cell(name),
                count_cell(check.changed) if check.old and check.new else BLANK,
                count_cell(check.flipped),
            ]
        )
        for name, check in zip(_check_names(diff), diff.checks, strict=True)
        if check.changed or check.flipped
    ]
    note = (
        "The number of episodes in which the check's outcome changed, and the number whose status changed "
        "through this check, alone or with others."
    )
    return Table("checks", "Checks whose outcome changed", columns, rows, note)


def facts_table(diff: Diff) -> Table:
    columns = [
        Column("field", "fact", "label"),
        Column("tasks", "tasks"),
        Column("task_id", "for example", "text"),
        Column("old", "old", "text"),
        Column("new", "new", "text"),
    ]
    rows = [
        TableRow(
            [
                text_cell(fact.field),
                count_cell(fact.tasks),
                *map(text_cell, (fact.task_id, to_label(fact.old), to_label(fact.new))),
            ]
        )
        for fact in diff.task_facts
    ]
    return Table("facts", "Task facts", columns, rows)


def _episode_cells(episode: UnpairedEpisode) -> list[ReportCell]:
    trial = ReportCell(str(episode.trial), episode.trial)
    return [*map(text_cell, (episode.model, episode.id, episode.task_id)), trial]


def flipped_table(diff: Diff) -> Table:
    columns = [Column("old_outcome", "old", "text"), Column("new_outcome", "new", "text")]
    cells = [[text_cell(e.old_outcome), text_cell(e.new_outcome)] for e in diff.flipped]
    return _changes_table("flipped", "Episodes whose status changed", diff.flipped, columns, cells)


def scores_table(diff: Diff) -> Table:
    episodes = sorted(diff.score_changes, key=lambda e: -round(abs(e.new_score - e.old_score), 9))
    columns = [Column("old_score", "old"), Column("new_score", "new")]
    cells = [[_score_cell(e.old_score), _score_cell(e.new_score)] for e in episodes]
    return _changes_table("scores", "Episodes in which only the score changed", episodes, columns, cells)


def _changes_table(
    name: str,
    title: str,
    episodes: Sequence[ChangedEpisode],
    columns: list[Column],
    cells: list[list[ReportCell]],
) -> Table:
    """The names of checks can be long, so they come last, where they cannot push the causes out of view."""
    has_old_ids = any(episode.old_id != episode.id for episode in episodes)
    model, full_id, *task_and_trial = _EPISODE_COLUMNS
    all_columns = [
        model,
        full_id._replace(shown=False),
        Column("old_id", "old id", "label", shown=has_old_ids, in_csv=False),
        Column("short_id", "new id" if has_old_ids else "episode", "label", in_csv=False),
        *task_and_trial,
        *columns,
        Column("changes", "what changed", "text", in_csv=False),
        Column("checks", "checks", "text", optional=True),
        Column("causes", "", "text", shown=False),
    ]
    rows = [
        TableRow(
            [
                *map(text_cell, (e.model, e.id, e.for_display.old_id, e.for_display.id, e.task_id)),
                ReportCell(str(e.trial), e.trial),
                *own,
                _causes_cell(e.for_display.changes),
                text_cell("; ".join(dict.fromkeys(check.name for check in e.checks))),
                _csv_causes_cell(e.causes),
            ]
        )
        for e, own in zip(episodes, cells, strict=True)
    ]
    is_shortened = any(
        e.for_display.id != e.id or (has_old_ids and e.for_display.old_id != e.old_id) for e in episodes
    )
    note = "Long ids are shortened. `rubric explain` accepts them as shown." * is_shortened
    return Table(name, title, all_columns, rows, note, max_rows=10)


def unpaired_table(diff: Diff) -> Table:
    columns = [*_EPISODE_COLUMNS, Column("outcome", "outcome", "text"), Column("only_in", "only in", "text")]
    rows = [
        TableRow([*_episode_cells(episode), text_cell(episode.outcome), text_cell(side)])
        for side, episodes in (("old", diff.only_old), ("new", diff.only_new))
        for episode in episodes
    ]
    return Table("unpaired", "Episodes on one side only", columns, rows, max_rows=10)
