"""From results to a report and its HTML report, for the command and for Python."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from rubric.analysis.dataset import Selection, build_dataset
from rubric.analysis.fields import split_names
from rubric.analysis.loading import load_rows
from rubric.analysis.report import Report, build_report
from rubric.reports.document import ReportDocument
from rubric.reports.page.details import CheckDetailsStore
from rubric.reports.report import report_document
from rubric.results.reading import ResultsSource
from rubric.support.display import plural
from rubric.support.files import refuse_to_overwrite
from rubric.support.garbage_collection import gc_paused
from rubric.transcripts.options import ReadOptions

if TYPE_CHECKING:
    from rubric.reports.page.writing import PageSummary


class PageOptions(NamedTuple):
    """Where to write the HTML report, and how to read its transcripts. It may not overwrite `retractions`."""

    path: Path
    reading: ReadOptions
    transcripts: bool
    retractions: Path | None


class PreparedReport(NamedTuple):
    document: ReportDocument
    report: Report
    page: "PageSummary | None"


def prepare_report(
    sources: Sequence[ResultsSource],
    selection: Selection,
    slices: Sequence[str],
    trends: Sequence[str],
    title: str | None,
    page: PageOptions | None,
) -> PreparedReport:
    """Build the report, by model unless the selection says otherwise, and write its HTML if asked to."""
    with gc_paused():
        details = CheckDetailsStore()
        rows = load_rows(sources, on_result=details.add if page else None)
        dataset = build_dataset(rows, replace(selection, by=selection.by or ["model"]))
        report = build_report(dataset, split_names(slices), trends)
        document = report_document(report, dataset, title)
        if page is None:
            return PreparedReport(document, report, None)
        from rubric.reports.page.writing import write_page

        inputs = {path for row in rows for path in (str(row.file), row.dump) if "\0" not in path}
        inputs |= {plugin.path for plugin in page.reading.plugins}
        refuse_to_overwrite(page.path, [selection.tasks, page.retractions, *map(Path, inputs)])
        reading = page.reading if page.transcripts else None
        return PreparedReport(
            document, report, write_page(page.path, document, report, dataset, details, reading)
        )


def page_notes(page: "PageSummary") -> list[str]:
    return [
        f"note: no transcript for {plural(count, 'episode')}: {reason[0].lower()}{reason[1:-1]}"
        for reason, count in page.missing_transcripts.items()
    ]
