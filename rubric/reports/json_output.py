"""Renders a report, comparisons or a diff as JSON."""

from dataclasses import asdict
from typing import TYPE_CHECKING, TypeAlias

from rubric.reports.document import ReportDocument
from rubric.support import jsontext

if TYPE_CHECKING:
    from rubric.analysis.comparison import Comparison
    from rubric.analysis.diff import Diff
    from rubric.analysis.report import Report

JSON_FORMAT = 1

Statistics: TypeAlias = "Report | Diff | list[Comparison]"


def render_json(document: ReportDocument, statistics: Statistics) -> str:
    """Render every statistic, unrounded, followed by the document's findings."""
    if not isinstance(statistics, list):
        fields = asdict(statistics, dict_factory=_public_fields)
    elif len(statistics) == 1:
        fields = asdict(statistics[0])
    else:
        fields = {"comparisons": [asdict(comparison) for comparison in statistics]}
    findings = [{"code": f.code, "level": f.level, "message": f.message} for f in document.findings]
    return jsontext.pretty({"format": JSON_FORMAT, **fields, "findings": findings})


def _public_fields(fields: list[tuple[str, object]]) -> dict[str, object]:
    return {name: value for name, value in fields if name != "for_display"}
