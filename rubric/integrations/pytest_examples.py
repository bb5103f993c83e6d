"""A rubric file's examples, as pytest items."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from rubric.api import Judge
from rubric.api.arguments import log
from rubric.authoring.selftest.examples import RubricExample, list_examples, run_example
from rubric.config.file import Settings, read_config
from rubric.config.precedence import settings_to_use
from rubric.config.search import find_config
from rubric.evaluation.plugins import functions_with
from rubric.evaluation.rulebook import Rulebook, check_rubrics
from rubric.language.loader import read_rubric
from rubric.support.display import one_line, printable
from rubric.support.errors import RubricError
from rubric.support.plugin_files import read_plugins
from rubric.transcripts.options import ReadOptions

_JUDGE = pytest.StashKey[Judge]()
_READING = pytest.StashKey[ReadOptions]()


class RubricFile(pytest.File):
    def collect(self) -> Iterator["ExampleItem"]:
        try:
            # A file with no example is no test, and may be a fixture that is meant to be wrong.
            if not re.search(r"\bexample\b", read_rubric(self.path)):
                return
            functions = functions_with(_reading_of(self.config).plugins)
            rulebook = Rulebook(check_rubrics(self.path, functions), functions)
        except RubricError as error:
            raise self.CollectError(printable(f"error: {error}")) from None
        for example in list_examples(rulebook):
            if example.file is rulebook.program.files[-1]:
                name = one_line(f"{example.rubric.name}: {example.name}", 300)
                yield ExampleItem.from_parent(self, name=name, example=example)


class ExampleItem(pytest.Item):
    def __init__(self, *, example: RubricExample, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._example = example
        # Some plugins expect every item to have this attribute, as pytest's own items do.
        self.funcargs: dict[str, object] = {}

    def runtest(self) -> None:
        try:
            with judge_of(self.config)._in_use() as session:
                failures = run_example(self._example, session, _reading_of(self.config)).failures
        except RubricError as error:
            failures = [f"error: {error}"]
        if failures:
            pytest.fail(printable("\n\n".join(failures)), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self._example.node.span.line - 1, self.name


class _SummaryNote:
    """Prints a line at the end of the run, since output is captured until then."""

    def __init__(self, line: str) -> None:
        self._line = line

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        terminalreporter.write_line(self._line)


def judge_of(config: pytest.Config) -> Judge:
    if _JUDGE not in config.stash:
        model = _setting(config, "judge", is_path=config.getini("rubric_judge").endswith(".toml"))
        # A judge named on the command line overrides a votes file named in the settings.
        asked = config.getoption("rubric_judge") and not config.getoption("rubric_replay")
        replay = None if asked else _setting(config, "replay", is_path=True)
        given = {"judge": model, "api_base": _setting(config, "api_base"), "replay": replay}
        options = _with_project_settings(config, given)
        config.stash[_JUDGE] = judge = Judge(options.pop("judge"), **options)
        config.add_cleanup(judge.close)
    return config.stash[_JUDGE]


def _reading_of(config: pytest.Config) -> ReadOptions:
    if _READING not in config.stash:
        paths = [*config.getini("rubric_plugins"), *map(Path, config.getoption("rubric_plugin"))]
        tasks = _setting(config, "tasks", is_path=True)
        given = {"tasks": Path(tasks) if tasks else None, "failed_when": _setting(config, "failed_when")}
        plugins = read_plugins([path.resolve() for path in paths])
        config.stash[_READING] = ReadOptions(plugins=plugins, **_with_project_settings(config, given))
    return config.stash[_READING]


def _with_project_settings(config: pytest.Config, given: Settings) -> Settings:
    """Fill the keys of `given` from rubric.toml. Tests never write a votes file, so `record` is not used."""
    if (path := find_config(config.rootpath)) is None:
        return given
    project = read_config(path, log.warning)
    project.settings.pop("record", None)
    used = settings_to_use(project, given, given.keys())
    if used:
        config.pluginmanager.register(_SummaryNote(printable(project.note(used))))
    return given | used


def _setting(config: pytest.Config, name: str, is_path: bool = False) -> str | None:
    """The option, else the setting, in which a path starts from the settings file's folder."""
    if given := config.getoption(f"rubric_{name}"):
        return str(given)
    if (value := config.getini(f"rubric_{name}")) and is_path:
        return str((config.inipath.parent if config.inipath else config.rootpath) / value)
    return str(value) or None
