"""`rubric.Project`."""

from pathlib import Path
from typing import Any

from rubric.api.arguments import AnyPath, as_pairs, as_path, log
from rubric.api.episodes import EpisodeDict, read
from rubric.api.judge import Judge
from rubric.api.rubrics import Rubric, load
from rubric.config.file import read_config
from rubric.config.keys import JUDGE_KEYS, READING_KEYS
from rubric.config.precedence import settings_to_use
from rubric.config.search import FILE_NAME, find_config
from rubric.support.errors import RubricError


class Project:
    """A rubric.toml, whose settings are the defaults of `load`, `read` and `judge`.

    An argument overrides the file, as a flag does. The package's other functions never read it.

    Args:
        path: The file, or a folder to search upwards from. Default: the current folder.

    Raises:
        RubricError: There is no such file, or it has an error.
    """

    def __init__(self, path: AnyPath = ".") -> None:
        start = as_path(path).absolute()
        if (found := find_config(start) if start.is_dir() else start) is None:
            raise RubricError(f"there is no {FILE_NAME} in `{start}` or above it")
        self._config = read_config(found, log.warning)

    def __repr__(self) -> str:
        return f"rubric.Project({str(self.path)!r})"

    @property
    def path(self) -> Path:
        """The file that was read."""
        return self._config.path

    def load(self, **options: Any) -> Rubric:
        """`rubric.load` of the file's `rubrics`. It takes that function's other arguments by name."""
        used = settings_to_use(self._config, {}, ("rubrics", "failed_when"))
        if "rubrics" not in used:
            raise RubricError(f"`{self.path}` does not set `rubrics`", "set it, or call `rubric.load`")
        return load(used.pop("rubrics"), **used | options)

    def read(self, path: AnyPath, *more: AnyPath, **options: Any) -> list[EpisodeDict]:
        """`rubric.read`, with the file's `tasks`, `format`, `map`, `failed_when` and `join_sessions`."""
        pairs = as_pairs(options.pop("map", None))
        used = settings_to_use(self._config, {"map": pairs}, READING_KEYS)
        return read(path, *more, map=[*used.pop("map", ()), *pairs], **used | options)

    def judge(self, model: Any = None, **options: Any) -> Judge:
        """A `rubric.Judge`, with the file's `judge`, `replay` and `record`."""
        used = settings_to_use(self._config, options | {"judge": model}, JUDGE_KEYS)
        return Judge(used.pop("judge", model), **used | options)
