"""Parses the options that choose and group results."""

from collections.abc import Sequence
from pathlib import Path

from rubric.analysis.dataset import Selection
from rubric.analysis.fields import split_names
from rubric.analysis.filters import RowFilter
from rubric.analysis.retractions import read_retractions


def parse_selection(
    by: Sequence[str],
    where: Sequence[str] | None,
    cluster: str | None,
    tasks: Path | None,
    retractions: Path | None,
) -> Selection:
    filters = [RowFilter.parse(text) for text in where or []]
    return Selection(
        split_names(by), filters, cluster, tasks, read_retractions(retractions) if retractions else []
    )
