"""`rubric inspect`"""

from typing import Annotated

import typer

from rubric.commands.dump_flags import Dumps, with_dump_flags
from rubric.transcripts.options import ReadOptions


@with_dump_flags()
def run(
    dumps: Dumps,
    *,
    reading: ReadOptions,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show a dump's format, tools and fields, with example values."""
    from rubric.commands.console import print_stdout, print_warnings
    from rubric.support.jsontext import pretty
    from rubric.transcripts.dump_counts import MAX_PATHS
    from rubric.transcripts.dump_summary import summarize_dump
    from rubric.transcripts.dump_summary_json import summary_json
    from rubric.transcripts.dump_summary_text import summary_text
    from rubric.transcripts.dumps import read_with_warnings
    from rubric.transcripts.read_warnings import ReadWarnings

    read_warnings = ReadWarnings()
    counts = summarize_dump(read_with_warnings(dumps, reading, read_warnings))
    if counts.overflowed:
        read_warnings.add(f"only the first {MAX_PATHS:,} fields of a stream or tool are listed")
    summary = summary_json(counts, read_warnings)
    print_stdout(pretty(summary) if as_json else summary_text(summary))
    print_warnings(summary["warnings"])
