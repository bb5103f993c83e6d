"""The flags of `rubric audit`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from rubric.commands import judge_flags as flags
from rubric.commands.dump_flags import with_dump_flags
from rubric.commands.rubric_flags import Rubrics
from rubric.commands.score import Address, Engine, FailUnder, FailUnderCheck, FailUnderScore, Limit
from rubric.judging.options import JudgeOptions
from rubric.support.errors import RubricError
from rubric.transcripts.options import ReadOptions

OptionalDumps = Annotated[
    list[str] | None,
    Argument(metavar="[DUMP...]", help="Files or folders of episodes; `-` is standard input."),
]
Out = Annotated[Path | None, Option("--out", "-o", metavar="FILE", help="Write the results here too.")]
Jobs = Annotated[int | None, Option("--jobs", metavar="N", min=1, help="Processes that grade. Default: 1.")]
MinTries = Annotated[
    int, Option("--min-tries", metavar="N", min=1, help="Episodes needed for `never_passes` and `ceiling`.")
]
Only = Annotated[
    list[str] | None, Option("--only", metavar="GLOB", help="Only the tasks or episodes with this name.")
]
SkipFailed = Annotated[bool, Option("--skip-failed", help="Not allowed: an audit needs every verdict.")]
Watch = Annotated[bool, Option("--watch", help="Audit again on every save.")]
Junit = Annotated[Path | None, Option("--junit", metavar="FILE", help="Write the findings as JUnit XML too.")]
Json = Annotated[bool, Option("--json", help="Print the findings as JSON.")]


@flags.with_judge_flags()
@with_dump_flags()
def run(
    rubrics: Rubrics,
    dumps: OptionalDumps = None,
    min_tries: MinTries = 6,
    *,
    reading: ReadOptions,
    judging: JudgeOptions,
    dry_run: flags.DryRunFlag = False,
    out: Out = None,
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
    """Look for bugs in rubrics and in the harness that made a dump.

    Exits with 1 if it finds any.
    """
    from rubric.commands import score_run as scoring
    from rubric.commands.audit_run import audit
    from rubric.commands.console import print_stderr
    from rubric.commands.watch import on_every_save

    if skip_failed:
        raise RubricError("an audit needs all the checks", "leave out `--skip-failed`")
    request = scoring.ScoreOptions(
        rubrics,
        dumps or [],
        reading,
        judging,
        out=out,
        junit=junit,
        jobs=jobs,
        engine=engine,
        address=address,
        only=tuple(only or ()),
        limit=limit,
        fail_under=fail_under,
        fail_under_score=fail_under_score,
        fail_under_checks=tuple(fail_under_check or ()),
        as_json=as_json,
    )
    if dry_run:
        print_stderr("note: this counts the grading; the audit adds a few questions for each task")
        scoring.dry_run(request)
    elif watch:
        on_every_save(request, lambda current: audit(current, min_tries))
    else:
        raise typer.Exit(audit(request, min_tries))
