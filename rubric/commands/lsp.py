"""`rubric lsp`"""

from typing import Annotated

import typer

from rubric.commands.dump_flags import with_dump_flags
from rubric.transcripts.options import ReadOptions


@with_dump_flags()
def run(
    dumps: Annotated[
        list[str] | None,
        typer.Option(
            "--dump", metavar="DUMP", help="Complete the tool and field names of this file or folder."
        ),
    ] = None,
    *,
    reading: ReadOptions,
    # Some clients always pass this flag.
    _: Annotated[bool, typer.Option("--stdio", hidden=True)] = True,
) -> None:
    """Run the language server for an editor."""
    import sys
    from contextlib import redirect_stdout

    from rubric.evaluation.plugins import functions_with
    from rubric.support.errors import RubricError

    try:
        import pygls.lsp.server  # noqa: F401
    except ImportError:
        hint = 'in a clone of the project, run `pip install ".[lsp]"`'
        raise RubricError("the language server needs the `lsp` extra", hint) from None
    from rubric.authoring.editor.server import Server

    if "-" in (dumps or ()):
        raise RubricError("`--dump` cannot read standard input, which the editor uses", "name a file")
    to_editor = sys.stdout.buffer
    # Whatever a plugin prints must not end up among the protocol's messages.
    with redirect_stdout(sys.stderr):
        Server(functions_with(reading.plugins), dumps or (), reading).start_io(stdout=to_editor)
