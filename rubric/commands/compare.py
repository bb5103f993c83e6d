"""`rubric compare`"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from rubric.commands import analysis_flags as flags


class FailIf(StrEnum):
    WORSE = "worse"
    NOT_BETTER = "not-better"


def run(
    sides: Annotated[
        list[str],
        typer.Argument(
            metavar="A B",
            help="Two results files, or two values of --by. Any others are also compared with A.",
        ),
    ],
    within: Annotated[
        list[Path] | None,
        typer.Option("--in", metavar="RESULTS", help="The results file that contains the values A and B."),
    ] = None,
    by: Annotated[
        list[str] | None,
        typer.Option("--by", metavar="FIELD", help="The field that A and B are values of. [default: model]"),
    ] = None,
    check: Annotated[str | None, typer.Option("--check", metavar="NAME", help="Compare one check.")] = None,
    metric: Annotated[
        str | None,
        typer.Option("--metric", metavar="FIELD", help="Compare a number, such as meta.cost or score."),
    ] = None,
    higher_is_better: Annotated[
        bool | None,
        typer.Option(
            "--higher-is-better/--lower-is-better",
            help="For --metric. [default: lower for costs, tokens, times and steps]",
            show_default=False,
        ),
    ] = None,
    fail_if: Annotated[
        FailIf | None, typer.Option("--fail-if", help="Exit with 1 if B is worse, or unless it is better.")
    ] = None,
    where: flags.WhereFlag = None,
    tasks: flags.TasksFlag = None,
    cluster: flags.ClusterFlag = None,
    retractions: flags.RetractionsFlag = None,
    as_json: flags.JsonFlag = False,
    markdown: flags.MarkdownFlag = False,
    csv: flags.CsvFlag = False,
    table: flags.TableFlag = None,
    show_all: flags.AllFlag = False,
) -> None:
    """Test whether B is better or worse than A, task by task.

    \b
      rubric compare before.jsonl after.jsonl
      rubric compare low high --in results.jsonl --by meta.effort
      rubric compare results.jsonl --by model A B
    """
    from rubric.analysis.comparison import compare
    from rubric.analysis.metrics import choose_metric
    from rubric.analysis.selection import parse_selection
    from rubric.analysis.variants import resolve_comparisons
    from rubric.commands.console import print_stderr
    from rubric.commands.documents import print_document
    from rubric.reports.comparison import comparison_document, gate_failures
    from rubric.support.garbage_collection import gc_paused

    output_format = flags.choose_format(table, json=as_json, markdown=markdown, csv=csv)
    selection = parse_selection(by or [], where, cluster, tasks, retractions)
    with gc_paused():
        comparison_set = resolve_comparisons(sides, within or [], selection)
        chosen_metric = choose_metric(comparison_set.rows, check, metric, higher_is_better)
        comparisons = compare(comparison_set.pairs, chosen_metric, selection.by)

    print_document(
        comparison_document(comparisons, comparison_set), comparisons, output_format, table, show_all
    )
    if fail_if and (failures := gate_failures(comparisons, must_improve=fail_if is FailIf.NOT_BETTER)):
        print_stderr("\n".join(f"gate failed: {failure}" for failure in failures))
        raise typer.Exit(1)
