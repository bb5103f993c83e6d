"""The list of commands, and the layout of `--help`."""

import inspect
from typing import Any

from typer.core import TyperCommand, TyperGroup

# Each names a module in this package that has a function `run`.
COMMAND_GROUPS = {
    "Read a dump": ("inspect", "convert"),
    "Write and test rubrics": ("init", "check", "fmt", "test", "audit", "brief"),
    "Score episodes": ("score", "explain"),
    "Analyse results": ("report", "compare", "diff"),
    "Measure and improve the judge": ("calibrate", "label", "rejudge", "votes"),
    "Connect other tools": ("schema", "lsp"),
}
COMMANDS = tuple(name for names in COMMAND_GROUPS.values() for name in names)


class GroupedCommands(TyperGroup):
    """Lists commands by job, and wraps a summary that Click would cut short."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, COMMANDS))
        for title, names in COMMAND_GROUPS.items():
            rows = [(name.ljust(width), self._summary(name)) for name in names if name in self.commands]
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)

    def _summary(self, name: str) -> str:
        return " ".join(inspect.cleandoc(self.commands[name].help or "").partition("\n\n")[0].split())


class GroupedFlags(TyperCommand):
    """Lists flags by `rich_help_panel`, and arguments as their `metavar` is written, with no Python type."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *(name for name, _ in self._arguments())]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections = {"Arguments": self._arguments(), "Options": []}
        for flag in self.get_params(ctx):
            if flag.param_type_name == "option" and (row := flag.get_help_record(ctx)):
                sections.setdefault(getattr(flag, "rich_help_panel", None) or "Options", []).append(row)
        for title, rows in sections.items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)

    def _arguments(self) -> list[tuple[str, str]]:
        arguments = (each for each in self.params if each.param_type_name == "argument")
        return [(str(each.metavar), getattr(each, "help", None) or "") for each in arguments]
