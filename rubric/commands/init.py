"""`rubric init`"""

from pathlib import Path
from typing import Annotated

import typer

from rubric.commands.dump_flags import Dumps, with_dump_flags
from rubric.transcripts.options import ReadOptions


@with_dump_flags()
def run(
    dumps: Dumps,
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="FILE", help="Write a new file, not to standard output."),
    ] = None,
    *,
    reading: ReadOptions,
) -> None:
    """Write a starter rubric from the tools and fields of a dump."""
    from rubric.authoring.starter import starter_rubric
    from rubric.commands.console import print_stderr, print_stdout, print_warnings
    from rubric.inputs.locations import file_name
    from rubric.support.display import printable
    from rubric.support.errors import RubricError
    from rubric.support.files import replacing
    from rubric.transcripts.dump_summary import summarize_dump
    from rubric.transcripts.dumps import read_with_warnings
    from rubric.transcripts.read_warnings import ReadWarnings

    if out and out.is_file() and out.stat().st_size:
        raise RubricError(f"`{out}` already exists", "choose another name, or delete it first")
    read_warnings = ReadWarnings()
    counts = summarize_dump(read_with_warnings(dumps, reading, read_warnings))
    print_warnings(read_warnings.lines())
    if counts.unreadable == counts.episodes:
        raise RubricError("no episode could be read")
    text = starter_rubric(counts, Path(out or file_name(dumps[0])).stem.lstrip(".") or "starter")
    if out is None:
        print_stdout(text.rstrip())
        return
    with replacing(out) as stream:
        stream.write(printable(text).encode())
    print_stderr(f"wrote {out}; to use it, run `rubric score {out} DUMP`")
