"""`rubric fmt`"""

from pathlib import Path
from typing import Annotated

import typer


def run(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="RUBRICS...",
            help="`.rubric` files or folders; `-` formats standard input to standard output.",
        ),
    ],
    check: Annotated[
        bool, typer.Option("--check", help="Change nothing, and exit with 1 if a file would change.")
    ] = False,
) -> None:
    """Format rubrics in the standard layout."""
    from rubric.commands.console import print_stderr, print_stdout
    from rubric.language.formatter.formatting import format_file
    from rubric.language.loader import rubric_files
    from rubric.support.display import plural
    from rubric.support.errors import RubricError

    if Path("-") in paths:
        if len(paths) > 1:
            raise RubricError("`-` cannot be formatted together with files", "run `rubric fmt -` by itself")
        raise typer.Exit(_format_standard_input(check))
    files = dict.fromkeys(file for path in paths for file in rubric_files(path))
    changed = failed = 0
    for file in files:
        try:
            if format_file(file, write=not check):
                changed += 1
                print_stdout(f"{'would format' if check else 'formatted'} {file}")
        except RubricError as error:
            failed += 1
            print_stderr(f"error: {error}\n")
    counts = [f"{plural(changed, 'file')} {'would change' if check else 'changed'}"]
    counts += [f"{len(files) - changed - failed:,} already formatted"]
    print_stderr(", ".join(counts + [f"{failed:,} skipped because of errors"] * bool(failed)))
    raise typer.Exit(2 if failed else int(check and changed > 0))


def _format_standard_input(check: bool) -> int:
    import sys

    from rubric.language.formatter.formatting import format_bytes

    before = sys.stdin.buffer.read()
    after = format_bytes(before, "<stdin>")
    if not check:
        sys.stdout.buffer.write(after)
        sys.stdout.buffer.flush()
    return int(check and after != before)
