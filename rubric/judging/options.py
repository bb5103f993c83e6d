"""The judge's options, with one field for each command-line flag."""

import math
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rubric.support.errors import RubricError
from rubric.support.files import refuse_to_overwrite_any


@dataclass(frozen=True, slots=True, kw_only=True)
class JudgeOptions:
    judge: str | None = None
    api_base: str | None = None
    votes: int | None = None
    concurrency: int | None = None
    cache: Path | None = None
    record: Path | None = None
    replay: Path | None = None
    prune: bool = False
    batch_out: Path | None = None
    batch_in: Sequence[Path] = ()
    max_calls: int | None = None
    max_cost: float | None = None
    requests_per_minute: int | None = None
    tokens_per_minute: int | None = None
    labels: Path | None = None
    # The run measures the judge on labels and probes, so a warning of its weaknesses would add nothing.
    is_measured: bool = False

    def __post_init__(self) -> None:
        for name in ("cache", "record", "replay", "batch_out", "labels"):
            if (path := getattr(self, name)) is not None:
                object.__setattr__(self, name, Path(path).expanduser())
        object.__setattr__(self, "batch_in", tuple(Path(path).expanduser() for path in self.batch_in or ()))
        if self.judge is not None:
            object.__setattr__(self, "judge", str(self.judge))
        self._check_numbers()
        self._check_files()
        self._check_judge()

    def _check_numbers(self) -> None:
        for flag, count, minimum in [
            ("--votes", self.votes, 1),
            ("--concurrency", self.concurrency, 1),
            ("--max-calls", self.max_calls, 0),
            ("--requests-per-minute", self.requests_per_minute, 1),
            ("--tokens-per-minute", self.tokens_per_minute, 1),
        ]:
            if count is not None and (type(count) is not int or count < minimum):
                raise RubricError(f"`{flag}` must be a whole number of at least {minimum}, not `{count}`")
        if self.votes is not None and self.votes % 2 == 0:
            raise RubricError(
                f"`--votes` must be odd, not `{self.votes}`",
                f"an even count can tie; use {self.votes - 1} or {self.votes + 1}",
            )
        cost = self.max_cost
        if cost is not None and not (isinstance(cost, int | float) and 0 <= cost < math.inf):
            raise RubricError(f"`--max-cost` must be a number of US dollars, 0 or more, not `{cost}`")

    def _check_files(self) -> None:
        if self.record and self.replay and self.record.resolve() != self.replay.resolve():
            raise RubricError(
                "`--record` and `--replay` cannot be used together on different files",
                "name one file in both to top it up; `rubric votes --merge` joins files",
            )
        if self.prune and self.record is None:
            raise RubricError("`--prune` needs `--record`", "it drops the questions that the run did not use")
        if self.uses_batches and self.only_replays:
            raise RubricError(
                "`--replay` alone never asks the judge, so it cannot be used with a batch",
                "add `--record` with the same file, to top it up from batches",
            )
        if self.batch_out == Path("-"):
            raise RubricError(
                "`--batch-out` cannot be `-`, since a batch may need several files", "name a file"
            )
        refuse_to_overwrite_any(self.written_files, list(self.batch_in))

    def _check_judge(self) -> None:
        if self.judge is not None and not self.judge.strip():
            raise RubricError("`--judge` is blank", "name `local`, a litellm model or a profile file")
        if self.api_base is not None and not self.api_base.startswith(("http://", "https://")):
            raise RubricError(
                f"`--api-base` must start with `http://` or `https://`, not `{self.api_base}`",
                "for example `http://127.0.0.1:8080/v1`",
            )

    @property
    def tops_up(self) -> bool:
        return self.replay is not None and self.record is not None

    @property
    def only_replays(self) -> bool:
        return self.replay is not None and self.record is None

    @property
    def uses_batches(self) -> bool:
        return self.batch_out is not None or bool(self.batch_in)

    @property
    def read_files(self) -> list[Path | None]:
        """The files that the judge reads and does not write."""
        profile = Path(self.judge).expanduser() if self.judge and self.judge.endswith(".toml") else None
        return [self.replay if self.only_replays else None, self.labels, profile, *self.batch_in]

    @property
    def written_files(self) -> list[Path | None]:
        return [self.record, self.batch_out]

    def for_replay(self) -> "JudgeOptions":
        """Only the options that a replay reads. `api_base`, which may hold a password, is not among them."""
        return JudgeOptions(votes=self.votes, replay=self.replay, labels=self.labels)

    @property
    def cache_folder(self) -> Path:
        if self.cache is not None:
            return self.cache
        if named := os.environ.get("RUBRIC_CACHE"):
            return Path(named).expanduser()
        return _user_cache() / "rubric" / "votes"


def _user_cache() -> Path:
    if named := os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA"):
        return Path(named)
    return Path.home() / ("Library/Caches" if sys.platform == "darwin" else ".cache")
