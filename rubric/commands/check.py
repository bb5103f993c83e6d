"""`rubric check`"""

from pathlib import Path
from typing import Annotated

import typer

from rubric.commands.rubric_flags import Plugins


def run(
    paths: Annotated[
        list[Path], typer.Argument(metavar="RUBRICS...", help="`.rubric` files, or folders of them.")
    ],
    plugins: Plugins = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the errors as JSON.")] = False,
) -> None:
    """Check rubrics for errors, without a dump."""
    from rubric.authoring.editor.checking import check_all
    from rubric.commands.console import print_stderr, print_stdout
    from rubric.evaluation.plugins import functions_with
    from rubric.support import jsontext
    from rubric.support.plugin_files import read_plugins

    report = check_all(paths, functions_with(read_plugins(plugins)))
    if as_json:
        print_stdout(jsontext.pretty(report.to_json()))
    else:
        for message in report.messages():
            print_stderr(f"{message}\n")
        print_stdout(report.summary())
    raise typer.Exit(2 if report.errors else 0)
