"""The `rubric schema` command."""

from typing import Annotated

import typer


def run(name: Annotated[str, typer.Argument(metavar="NAME", help="`episode`, `result` or `votes`.")]) -> None:
    """Print the JSON Schema of an episode, a result or a vote."""
    from rubric.results.schemas import schema_of
    from rubric.support import jsontext

    print(jsontext.pretty(schema_of(name)))
