"""The `rubric convert` command."""

from pathlib import Path
from typing import Annotated

import typer

from rubric.commands.dump_flags import Dumps, reading_inputs, with_dump_flags
from rubric.transcripts.options import ReadOptions


@with_dump_flags()
def run(
    dumps: Dumps,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="FILE", help="Write here, not to standard output.")
    ] = None,
    *,
    reading: ReadOptions,
) -> None:
    """Convert a dump to rubric's native JSON Lines format."""
    import sys
    from contextlib import nullcontext

    from rubric.commands.console import print_stderr, print_warnings
    from rubric.support.display import plural
    from rubric.support.files import refuse_to_overwrite, replacing
    from rubric.support.jsontext import dumps as to_json
    from rubric.transcripts.builder import native_row
    from rubric.transcripts.dumps import local_files, read_with_warnings
    from rubric.transcripts.read_warnings import ReadWarnings

    refuse_to_overwrite(out, [*local_files(dumps), *reading_inputs(reading)])
    read_warnings, count = ReadWarnings(), 0
    with replacing(out) if out else nullcontext(sys.stdout.buffer) as stream:
        for episode in read_with_warnings(dumps, reading, read_warnings):
            stream.write(to_json(native_row(episode)) + b"\n")
            count += 1
        stream.flush()
    print_warnings(read_warnings.lines())
    if out:
        print_stderr(f"wrote {plural(count, 'episode')} to {out}")
