from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from rubric.commands import judge_flags as flags
from rubric.commands.dump_flags import with_dump_flags
from rubric.commands.rubric_flags import Rubrics
from rubric.judging.options import JudgeOptions
from rubric.transcripts.options import ReadOptions

Mutate = Annotated[
    bool,
    Option("--mutate", help="Mutate the passing examples, and list the mutations that no check catches."),
]
Junit = Annotated[Path | None, Option("--junit", metavar="FILE", help="Write the outcomes as JUnit XML too.")]
Json = Annotated[bool, Option("--json", help="Print the outcomes as JSON.")]


@flags.with_judge_flags()
@with_dump_flags(without=("format", "mapping"))
def run(
    rubrics: Rubrics,
    mutate: Mutate = False,
    *,
    reading: ReadOptions,
    judging: JudgeOptions,
    junit: Junit = None,
    as_json: Json = False,
) -> None:
    """Run the examples in rubrics, and list untested checks."""
    from rubric.commands.test_run import run_examples

    code = run_examples(rubrics, reading, judging, with_mutants=mutate, junit=junit, as_json=as_json)
    raise typer.Exit(code)
