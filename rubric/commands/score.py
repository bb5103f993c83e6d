"""`rubric score`"""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from rubric.commands import judge_flags as flags
from rubric.commands.dump_flags import Dumps, with_dump_flags
from rubric.commands.rubric_flags import Rubrics
from rubric.judging.options import JudgeOptions
from rubric.transcripts.options import ReadOptions

Out = Annotated[
    Path | None, Option("--out", "-o", metavar="FILE", help="Write the results here; `-` is stdout.")
]
Junit = Annotated[Path | None, Option("--junit", metavar="FILE", help="Write the results as JUnit XML too.")]
Jobs = Annotated[
    int | None, Option("--jobs", metavar="N", min=1, help="Worker processes. Default: one per core.")
]
Engine = Annotated[str, Option("--engine", metavar="NAME", help="Where to grade: `local` or `ray`.")]
Address = Annotated[str | None, Option("--address", metavar="ADDRESS", help="The Ray cluster to join.")]
Limit = Annotated[int | None, Option("--limit", metavar="N", min=1, help="Score the first N episodes only.")]
Only = Annotated[
    list[str] | None,
    Option(
        "--only",
        metavar="GLOB",
        help="Only the checks with this name or, if there are none, such tasks or episodes.",
    ),
]
SkipFailed = Annotated[
    bool,
    Option(
        "--skip-failed",
        help="Do not ask the judge about an episode that has already failed a required check.",
    ),
]
FailUnder = Annotated[
    float | None, Option("--fail-under", metavar="RATE", help="Exit with 1 if the pass rate is below this.")
]
FailUnderScore = Annotated[
    float | None,
    Option("--fail-under-score", metavar="SCORE", help="Exit with 1 if the mean score is below this."),
]
FailUnderCheck = Annotated[
    list[str] | None,
    Option(
        "--fail-under-check",
        metavar="NAME=RATE",
        help="Exit with 1 if this check's pass rate (if numeric, its mean) is below RATE.",
    ),
]
Watch = Annotated[
    bool, Option("--watch", help="Score again on every save, and show the verdicts that changed.")
]
Json = Annotated[bool, Option("--json", help="Print the summary as JSON.")]


@flags.with_judge_flags()
@with_dump_flags()
def run(
    rubrics: Rubrics,
    dumps: Dumps,
    out: Out = None,
    *,
    reading: ReadOptions,
    judging: JudgeOptions,
    dry_run: flags.DryRunFlag = False,
    jobs: Jobs = None,
    engine: Engine = "local",
    address: Address = None,
    limit: Limit = None,
    only: Only = None,
    skip_failed: SkipFailed = False,
    watch: Watch = False,
    fail_under: FailUnder = None,
    fail_under_score: FailUnderScore = None,
    fail_under_check: FailUnderCheck = None,
    junit: Junit = None,
    as_json: Json = False,
) -> None:
    """Grade a dump's episodes against rubrics."""
    from rubric.commands import score_run

    options = score_run.ScoreOptions(
        rubrics,
        dumps,
        reading,
        judging,
        out=out,
        junit=junit,
        jobs=jobs,
        engine=engine,
        address=address,
        limit=limit,
        only=tuple(only or ()),
        skip_failed=skip_failed,
        fail_under=fail_under,
        fail_under_score=fail_under_score,
        fail_under_checks=tuple(fail_under_check or ()),
        as_json=as_json,
    )
    if dry_run:
        score_run.dry_run(options)
    elif watch:
        from rubric.commands.watch import watch as keep_scoring

        keep_scoring(options)
    else:
        raise typer.Exit(score_run.score(options))
