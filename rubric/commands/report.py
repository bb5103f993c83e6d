"""`rubric report`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rubric.commands import analysis_flags as flags
from rubric.commands.dump_flags import with_dump_flags
from rubric.transcripts.options import ReadOptions

if TYPE_CHECKING:
    from rubric.reports.page.writing import PageSummary


@with_dump_flags(without=("tasks",))
def run(
    results: Annotated[
        list[Path], typer.Argument(metavar="RESULTS...", help="Files that `rubric score` wrote.")
    ],
    by: Annotated[
        list[str] | None,
        typer.Option(
            "--by", metavar="FIELD", help="Group by these fields, such as model,meta.effort. [default: model]"
        ),
    ] = None,
    where: flags.WhereFlag = None,
    tasks: flags.TasksFlag = None,
    slices: Annotated[
        list[str] | None,
        typer.Option("--slice", metavar="FIELD", help="Show pass rates for each value of a tag."),
    ] = None,
    cluster: flags.ClusterFlag = None,
    trends: Annotated[
        list[str] | None,
        typer.Option(
            "--trend", metavar="FIELD[=A,B,C]", help="Show failure rates at each level of a setting."
        ),
    ] = None,
    retractions: flags.RetractionsFlag = None,
    as_json: flags.JsonFlag = False,
    markdown: flags.MarkdownFlag = False,
    csv: flags.CsvFlag = False,
    table: flags.TableFlag = None,
    show_all: flags.AllFlag = False,
    html: Annotated[
        Path | None, typer.Option("--html", metavar="FILE", help="Write an HTML report that works offline.")
    ] = None,
    transcripts: Annotated[
        bool, typer.Option(help="Include transcripts in the HTML report, if their dumps can still be read.")
    ] = True,
    *,
    reading: ReadOptions,
    title: Annotated[
        str | None, typer.Option("--title", metavar="TEXT", help="The report's heading.")
    ] = None,
) -> None:
    """Summarise results: findings, a leaderboard and failure rates."""
    from rubric.analysis.selection import parse_selection
    from rubric.commands.documents import print_document, print_document_warnings
    from rubric.reports.preparing import PageOptions, prepare_report

    output_format = flags.choose_format(table, json=as_json, markdown=markdown, csv=csv)
    selection = parse_selection(by or [], where, cluster, tasks, retractions)
    page_options = PageOptions(html, reading, transcripts, retractions) if html else None
    document, report, page = prepare_report(
        results, selection, slices or [], trends or [], title, page_options
    )
    if html and page:
        _print_page_summary(html, page, with_transcripts=transcripts)
    if html and output_format == "terminal" and not table:
        print_document_warnings(document)
    else:
        print_document(document, report, output_format, table, show_all)


def _print_page_summary(path: Path, page: "PageSummary", with_transcripts: bool) -> None:
    from rubric.commands.console import print_stderr
    from rubric.reports.preparing import page_notes
    from rubric.support.display import plural

    contents = f"{plural(page.episodes, 'episode')}, {plural(page.transcripts, 'transcript')}"
    print_stderr(f"wrote `{path}`: {contents}, {page.size_bytes / 1e6:.1f} MB")
    for note in page_notes(page) if with_transcripts else ():
        print_stderr(note)
