"""Finds rubric files, follows their imports, and checks them as one program."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from rubric.inputs.text import read_text
from rubric.language import limits
from rubric.language import syntax as ast
from rubric.language.checker import check_program
from rubric.language.mistakes import Mistake
from rubric.language.parser import parse
from rubric.language.program import Program
from rubric.language.signatures import Signature
from rubric.language.source import Source
from rubric.support.errors import RubricError

ReadFile = Callable[[Path], str]


def read_rubric(path: Path) -> str:
    return read_text(path, limits.FILE_BYTES)


def rubric_files(path: Path) -> list[Path]:
    """The file itself, or the `.rubric` files at any depth of a folder, outside hidden folders."""
    if not os.path.isdir(path):  # noqa: PTH112 (unlike Path.is_dir, it does not raise on an overlong name)
        return [path]
    visible = (file for file in path.rglob("*.rubric") if file.is_file() and not _is_hidden(file, path))
    if not (files := sorted(visible)):
        raise RubricError(f"`{path}` contains no `.rubric` file")
    return files


def _is_hidden(file: Path, folder: Path) -> bool:
    return any(part.startswith(".") for part in file.relative_to(folder).parts)


def load_program(path: Path, signatures: Mapping[str, Signature], read: ReadFile = read_rubric) -> Program:
    """Errors are returned in the program. This raises only if a file cannot be opened at all."""
    files = rubric_files(path)
    loader = _Loader(path.parent if files == [path] else path, read)
    for file in files:
        loader.load(file)
    check_program(loader.program, signatures)
    return loader.program


class _Loader:
    def __init__(self, root: Path, read: ReadFile) -> None:
        self.program = Program()
        self._root = root
        self._read = read
        self._loaded: dict[Path, ast.File] = {}
        self._loading: dict[Path, str] = {}

    def load(self, path: Path) -> ast.File:
        resolved = path.resolve()
        if resolved not in self._loaded:
            name = Path(os.path.relpath(path, self._root)).as_posix()
            file = parse(Source(name, self._read(path), path), self.program.mistakes)
            self._loading[resolved] = name
            for node in file.statements:
                if isinstance(node, ast.Import):
                    self._follow(node, path.parent / node.path, file)
            del self._loading[resolved]
            self._loaded[resolved] = file
            self.program.files.append(file)
        return self._loaded[resolved]

    def _follow(self, node: ast.Import, path: Path, file: ast.File) -> None:
        try:
            file.imports[node] = self._import(path)
        except RubricError as error:
            hint = error.help or "the path is relative to this file's folder"
            self.program.mistakes.append(Mistake(error.message, node.span, hint))
            # The import might have defined any name, so none is reported as unknown.
            nodes = (inner for statement in file.statements for inner in ast.walk(statement))
            file.assumed |= {inner.name for inner in nodes if isinstance(inner, ast.Name)}

    def _import(self, path: Path) -> ast.File:
        if path.suffix != ".rubric" or not str(path).isprintable():
            raise RubricError("only a `.rubric` file can be imported", "check the file's name")
        if not os.path.isfile(path):  # noqa: PTH113 (unlike Path.is_file, it does not raise on an overlong name)
            raise RubricError(f"cannot import `{path}`: no such file")
        resolved = path.resolve()
        if resolved in self._loading:
            cycle = list(self._loading.values())[list(self._loading).index(resolved) :]
            message = f"these imports form a cycle: {' -> '.join([*cycle, cycle[0]])}"
            raise RubricError(message, "move what they share into a file that imports neither")
        if len(self._loading) > limits.IMPORT_DEPTH:
            raise RubricError(
                f"imports are nested more than {limits.IMPORT_DEPTH} deep", "import fewer layers"
            )
        return self.load(path)
