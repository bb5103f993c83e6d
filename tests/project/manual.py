"""Reads the manual's code blocks, and runs them as a reader would.

A page's blocks run in order, in a folder that starts with a copy of corpora/ and judges/. A block with a
`title` is first saved under that name.

- `sh` and `python` blocks must exit with 0. Untitled `python` blocks that start with `# %%` are the cells of
  one notebook: they run once, as one program, in the place of the last.
- In a `console` block, each `$` line must print the lines below it, if there are any; `...` stands for any
  text. It must exit with 0, unless `$ echo $?` follows it.
- A `rubric` block must have no error and no warning.
- In a `yaml` block, each `run: rubric ...` step of a workflow must exit with 0.
- A `bash` block installs something. One that makes a virtual environment runs, in a copy of the project, and
  borrows its dependencies from this environment. test_docs.py accounts for the others.
"""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from rubric.evaluation.plugins import functions_with
from rubric.evaluation.rulebook import check_rubrics
from rubric.support.plugin_files import read_plugins
from tests.helpers import ROOT

PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("corpora/*/*.md")])
BLOCK = re.compile(r'^```(\w*)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
_COMMAND_AND_OUTPUT = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
PACKAGED = ["pyproject.toml", "README.md", "LICENSE", "rubric", "grammar", "judges"]
_WORKFLOW_STEP = re.compile(r"\brun: (rubric .*)")


@dataclass
class Block:
    language: str
    title: str
    text: str

    @property
    def is_cell(self):
        return self.language == "python" and not self.title and self.text.startswith("# %%")

    @property
    def installs_and_scores(self):
        return self.language == "bash" and "-m venv" in self.text and "rubric score" in self.text


def copy_from_project(names, folder):
    for name in names:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, folder / name, dirs_exist_ok=True)
        else:
            shutil.copy(ROOT / name, folder / name)


def blocks(page):
    found = [Block(*each) for each in BLOCK.findall(page.read_text(encoding="utf-8"))]
    cells = [block for block in found if block.is_cell]
    if cells:
        cells[-1].text = "\n".join(cell.text for cell in cells)
    return [block for block in found if not block.is_cell or block is cells[-1]]


def shows(expected, printed):
    """Whether `printed` is `expected`, apart from `...` and the spaces that end a line."""
    pattern = "".join(
        r"(?:.*\n)*?" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + r"\n"
        for line in _lines(expected)
    )
    return re.fullmatch(pattern, "".join(f"{line}\n" for line in _lines(printed))) is not None


def _lines(text):
    return [line.rstrip() for line in text.strip("\n").splitlines()]


class Terminal:
    """A reader's shell, which remembers its folder and the last exit code."""

    def __init__(self, folder, variables):
        self.folder = folder
        self._plugins = []
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        self._environment = os.environ | {"PATH": path, "PYTHONUNBUFFERED": "1", "COLUMNS": "110"} | variables

    def follow(self, block):
        path = self.folder / (block.title or f"untitled.{block.language}")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(block.text, encoding="utf-8")
        match block.language:
            case "sh":
                self._succeed(block.text)
            case "bash" if block.installs_and_scores:
                copy_from_project([*PACKAGED, "constraints.txt"], self.folder)
                borrowed = f"PYTHONPATH='{sysconfig.get_path('purelib')}'"
                # pip reads the second variable the other way round: 0 turns isolation off.
                self._succeed(f"export PIP_NO_INDEX=1 PIP_NO_BUILD_ISOLATION=0 {borrowed}\n{block.text}")
            case "console":
                self._replay(block.text)
            case "yaml":
                for command in _WORKFLOW_STEP.findall(block.text):
                    self._succeed(command)
            case "python":
                self._succeed(f"python '{path}'")
                self._plugins += [path] * ("@rubric.condition" in block.text)
            case "rubric":
                mistakes = check_rubrics(path, functions_with(read_plugins(self._plugins))).mistakes
                assert list(map(str, mistakes)) == []
        if not block.title:
            path.unlink()

    def _replay(self, session):
        steps = _COMMAND_AND_OUTPUT.findall(session)
        assert session.startswith("$ "), session
        code = 0
        for (command, expected), (following, _) in zip(steps, [*steps[1:], ("", "")], strict=True):
            code, printed = (0, str(code)) if command == "echo $?" else self._run(command)
            assert code == 0 or following == "echo $?", f"$ {command}\n{printed}\nexit {code}"
            assert not expected.strip() or shows(expected, printed), f"$ {command}\n{printed}"

    def _succeed(self, script):
        code, printed = self._run(script)
        assert code == 0, f"{script}\n{printed}"

    def _run(self, script):
        if found := re.fullmatch(r"cd (\S+)\n?", script):
            self.folder = (self.folder / found[1]).resolve(strict=True)
            return 0, ""
        done = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", script],
            cwd=self.folder,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        return done.returncode, done.stdout
