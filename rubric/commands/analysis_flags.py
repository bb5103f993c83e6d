"""The flags that `report` and `compare` share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from rubric.support.errors import RubricError

WhereFlag = Annotated[
    list[str] | None,
    typer.Option(
        "--where",
        metavar="FILTER",
        help="Keep only results that match, such as meta.effort=high or task_id!=demo_*.",
    ),
]
TasksFlag = Annotated[
    Path | None,
    typer.Option("--tasks", metavar="FILE", help="More task facts, such as tags: JSONL or CSV, by task_id."),
]
ClusterFlag = Annotated[
    str | None,
    typer.Option(
        "--cluster", metavar="FIELD", help="Treat tasks with the same value of this field as one sample."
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
    bool, typer.Option("--csv", help="Print CSV: one figure per row, or with --table, that table.")
]
TableFlag = Annotated[str | None, typer.Option("--table", metavar="NAME", help="Print one table in full.")]
AllFlag = Annotated[bool, typer.Option("--all", help="Print every table, column and row.")]

OutputFormat = Literal["terminal", "json", "markdown", "csv"]


def choose_format(table: str | None, *, json: bool, markdown: bool, csv: bool) -> OutputFormat:
    flags: dict[OutputFormat, bool] = {"json": json, "markdown": markdown, "csv": csv}
    chosen = [name for name, given in flags.items() if given]
    if len(chosen) > 1:
        raise RubricError(
            f"`--{chosen[0]}` and `--{chosen[1]}` cannot be used together", "choose one output format"
        )
    if table and json:
        raise RubricError("`--table` cannot be used with `--json`", "the JSON always contains every table")
    return chosen[0] if chosen else "terminal"
