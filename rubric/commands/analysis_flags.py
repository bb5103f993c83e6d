"""The flags that `report` and `compare` share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from rubric.support.errors import RubricError

WhereFlag = Annotated[
    list[str] | None,
    typer.Option(
        "--where", metavar="FILTER", help="Keep results such as meta.effort=high or task_id!=demo_*."
    ),
]
TasksFlag = Annotated[
    Path | None,
    typer.Option("--tasks", metavar="FILE", help="More task facts, such as tags: JSONL or CSV, by task_id."),
]
ClusterFlag = Annotated[
    str | None,
    typer.Option(
        "--cluster", metavar="FIELD", help="Treat tasks that share this field as one piece of evidence."
    ),
]
RetractionsFlag = Annotated[
    Path | None,
    typer.Option(
        "--retractions", metavar="FILE", help="Leave the results that this file names out of the figures."
    ),
]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print every figure as JSON.")]
MarkdownFlag = Annotated[bool, typer.Option("--markdown", help="Print Markdown.")]
CsvFlag = Annotated[
    bool, typer.Option("--csv", help="Print CSV: a figure to a row, or with --table, that table.")
]
TableFlag = Annotated[str | None, typer.Option("--table", metavar="NAME", help="Print one table, whole.")]
AllFlag = Annotated[bool, typer.Option("--all", help="Do not cut long tables.")]

OutputFormat = Literal["terminal", "json", "markdown", "csv"]


def choose_format(table: str | None, *, json: bool, markdown: bool, csv: bool) -> OutputFormat:
    flags: dict[OutputFormat, bool] = {"json": json, "markdown": markdown, "csv": csv}
    chosen = [name for name, given in flags.items() if given]
    if len(chosen) > 1:
        raise RubricError(f"`--{chosen[0]}` and `--{chosen[1]}` both print to stdout", "give one of them")
    if table and json:
        raise RubricError("`--table` does not go with `--json`, which holds every table whole")
    return chosen[0] if chosen else "terminal"
