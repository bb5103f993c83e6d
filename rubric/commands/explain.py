"""`rubric explain`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

DEFAULT_LIMIT = 10

Results = Annotated[Path, Argument(metavar="RESULTS", help="A file that `rubric score --out` wrote.")]
EpisodeId = Annotated[
    str | None,
    Argument(
        metavar="ID",
        help="An episode's id, a unique start of one, or a task's id. Default: all that did not pass.",
    ),
]
All = Annotated[bool, Option("--all", help="Show passing checks in full too, and lift the default limit.")]
Checks = Annotated[
    list[str] | None,
    Option("--check", metavar="NAME", help="Show only this check, wherever it did not pass. May be a glob."),
]
Models = Annotated[
    list[str] | None,
    Option("--model", metavar="NAME", help="Show only this model's episodes. May be a glob."),
]
Limit = Annotated[
    int | None,
    Option(
        "--limit",
        metavar="N",
        min=0,
        help=f"Show at most N episodes; 0 means no limit. Default: {DEFAULT_LIMIT}, for text without an ID.",
    ),
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON; without an ID, one result a line.")]


def run(
    results: Results,
    episode_id: EpisodeId = None,
    in_full: All = False,
    checks: Checks = None,
    models: Models = None,
    limit: Limit = None,
    as_json: Json = False,
) -> None:
    """Show why episodes failed, with rubric lines, evidence and votes."""
    from rubric.commands.explain_run import explain_episode, explain_failures
    from rubric.results.selection import ResultSelection

    selection = ResultSelection(results, checks or (), models or ())
    if episode_id is not None:
        explain_episode(selection, episode_id, in_full, limit or None, as_json)
    else:
        default = None if in_full or as_json else DEFAULT_LIMIT
        explain_failures(selection, in_full, default if limit is None else limit or None, as_json)
