import inspect
import pkgutil
from importlib import import_module

import pytest
from typer.testing import CliRunner

import rubric.commands
from rubric.commands.app import build_app
from rubric.commands.help import COMMAND_GROUPS, COMMANDS


def help_text(*words, width=80):
    return CliRunner().invoke(build_app(), [*words, "--help"], terminal_width=width).stdout


def test_every_command_is_in_a_group():
    modules = (
        import_module(f"rubric.commands.{m.name}") for m in pkgutil.iter_modules(rubric.commands.__path__)
    )
    assert sorted(COMMANDS) == sorted(m.__name__.split(".")[-1] for m in modules if hasattr(m, "run"))


@pytest.mark.parametrize("width", [50, 80])
def test_commands_are_listed_by_job_with_whole_summaries(width):
    text = " ".join(help_text(width=width).split())
    for title, names in COMMAND_GROUPS.items():
        summaries = (inspect.getdoc(import_module(f"rubric.commands.{name}").run) for name in names)
        rows = (f"{name} {summary.splitlines()[0]}" for name, summary in zip(names, summaries, strict=True))
        assert f"{title}: {' '.join(rows)}" in text


def test_a_commands_flags_are_grouped():
    text = help_text("score")
    assert text.splitlines()[0].endswith("score [OPTIONS] [RUBRICS] DUMP...")
    order = ["Arguments:", "--out", "Reading dumps:", "--map FIELD", "The judge:", "--replay FILE"]
    assert sorted(order, key=text.index) == order
