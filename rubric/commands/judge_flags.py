"""The flags of every command that asks a judge."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import wraps
from pathlib import Path
from typing import Annotated

from typer import Option

from rubric.commands.flag_groups import Command, flag_group
from rubric.commands.signals import exiting_on_termination
from rubric.judging.options import JudgeOptions

# One for each field of `JudgeOptions`.
_FLAGS = {
    "judge": Annotated[
        str | None,
        Option(
            "--judge",
            metavar="JUDGE",
            help="`local` (the default), a litellm model such as `openai/NAME`, or a PROFILE.toml.",
        ),
    ],
    "api_base": Annotated[
        str | None, Option("--api-base", metavar="URL", help="The address of the judge's server.")
    ],
    "votes": Annotated[
        int | None,
        Option(
            "--votes", metavar="N", help="Votes per question, an odd number. Default: the profile's, else 3."
        ),
    ],
    "concurrency": Annotated[
        int | None,
        Option(
            "--concurrency",
            metavar="N",
            help="Maximum concurrent judge calls. Default: the profile's, else 16.",
        ),
    ],
    "cache": Annotated[
        Path | None,
        Option(
            "--cache", metavar="DIR", help="The vote cache. Default: $RUBRIC_CACHE, else a per-user folder."
        ),
    ],
    "record": Annotated[
        Path | None,
        Option(
            "--record", metavar="FILE", help="Save this run's votes, merging them into the file if it exists."
        ),
    ],
    "replay": Annotated[
        Path | None,
        Option(
            "--replay",
            metavar="FILE",
            help="Read votes from this file. With `--record FILE`, ask the judge for missing ones.",
        ),
    ],
    "prune": Annotated[
        bool,
        Option(
            "--prune", help="After a full run with no errors, remove unused votes from the `--record` file."
        ),
    ],
    "batch_out": Annotated[
        Path | None,
        Option(
            "--batch-out",
            metavar="FILE",
            help="Write the requests that are still needed, in OpenAI's batch format, and send nothing.",
        ),
    ],
    "batch_in": Annotated[
        list[Path] | None,
        Option(
            "--batch-in", metavar="FILE", help="Read the votes in a batch's output file. Can be repeated."
        ),
    ],
    "labels": Annotated[
        Path | None,
        Option("--labels", metavar="FILE", help="A CSV from `rubric label` whose labels override the judge."),
    ],
    "max_calls": Annotated[
        int | None,
        Option("--max-calls", metavar="N", help="Maximum judge calls, including retries."),
    ],
    "max_cost": Annotated[
        float | None, Option("--max-cost", metavar="USD", help="Maximum cost of the judge, in US dollars.")
    ],
    "requests_per_minute": Annotated[
        int | None,
        Option(
            "--requests-per-minute", metavar="N", help="Maximum requests per minute. Default: the profile's."
        ),
    ],
    "tokens_per_minute": Annotated[
        int | None,
        Option("--tokens-per-minute", metavar="N", help="Maximum tokens per minute. Default: the profile's."),
    ],
}
DryRunFlag = Annotated[
    bool, Option("--dry-run", help="Estimate the judge's calls, tokens and cost, and send nothing.")
]


def with_judge_flags(*, without: tuple[str, ...] = ()) -> Callable[[Command], Command]:
    """Turn a command's parameter `judging` into the judge's flags, and pass them to it as `JudgeOptions`."""
    add_flags = flag_group("judging", "The judge", _FLAGS, JudgeOptions, without)

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(*, judging: JudgeOptions, **arguments: object) -> None:
            with exiting_on_termination() if judging.record else nullcontext():
                command(judging=judging, **arguments)

        return add_flags(run)

    return decorate
