"""`rubric diff`"""

from pathlib import Path
from typing import Annotated

import typer

from rubric.commands import analysis_flags as flags


def run(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="The earlier results: a file, a folder or -.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The later results.")],
    as_json: flags.JsonFlag = False,
    markdown: flags.MarkdownFlag = False,
    csv: flags.CsvFlag = False,
    table: flags.TableFlag = None,
    show_all: flags.AllFlag = False,
) -> None:
    """Show which episodes changed between two results files, and why."""
    from rubric.analysis.diff import diff_files
    from rubric.commands.documents import print_document
    from rubric.reports.diff import diff_document
    from rubric.support.garbage_collection import gc_paused

    output_format = flags.choose_format(table, json=as_json, markdown=markdown, csv=csv)
    with gc_paused():
        diff = diff_files(old, new)
    print_document(diff_document(diff), diff, output_format, table, show_all)
