"""The Typer app, and the one place where errors become exit codes."""

import gc
import io
import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from rubric import __version__
from rubric.commands.config_flags import KEYS_OF_COMMAND, with_config
from rubric.commands.console import print_stderr
from rubric.commands.help import COMMANDS, GroupedCommands, GroupedFlags
from rubric.support.errors import RubricError


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"rubric {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Grade AI agent transcripts against rubrics written as text.

    A dump is a file or folder of transcripts, and an episode is one run of an agent on a task.
    """


def build_app(names: tuple[str, ...] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        cls=GroupedCommands,
        epilog="Run `rubric COMMAND --help` for a command's flags.",
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        # Typer's own tracebacks can print local variables, and with them API keys.
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.callback()(_root)
    for name in names:
        run = import_module(f"rubric.commands.{name}").run
        if name in KEYS_OF_COMMAND:
            run = with_config(run, KEYS_OF_COMMAND[name])
        app.command(name, cls=GroupedFlags)(run)
    return app


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Commands allocate millions of short-lived containers and almost no cycles, so collecting at the
    # default threshold of 700 only slows them down.
    gc.set_threshold(50_000)
    chosen = tuple(name for name in sys.argv[1:2] if name in COMMANDS)
    try:
        build_app(chosen or COMMANDS)(prog_name="rubric")
    except RubricError as error:
        print_stderr(f"error: {error}")
        sys.exit(2)
    except BrokenPipeError:
        # Python would complain again when it flushes stdout on the way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except OSError as error:
        print_stderr(
            f"error: {error.strerror or error}" + (f": `{error.filename}`" if error.filename else "")
        )
        sys.exit(2)
    finally:
        # Python collects garbage as it exits, which would only walk every object of every module.
        gc.freeze()
