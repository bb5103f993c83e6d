"""The message of a failed gate: the episodes behind it, and the command that explains them."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rubric.scoring.tally import NamedEpisode
from rubric.support.display import escaped, one_line

_SUGGESTED_FILE = "results.jsonl"


class GateFailure(NamedTuple):
    """`check` is the value of `rubric explain --check` for a gate on one check."""

    message: str
    episodes: Sequence[NamedEpisode] = ()
    check: str | None = None

    def text(self, results: Path | None, names_models: bool) -> str:
        """`results` is the file that the run wrote, if any. Several models may use the same episode id."""
        lines = [f"gate failed: {self.message}"]
        if self.episodes:
            heading = "lowest scores" if self._is_by_score else "first episodes that did not pass"
            listed = ", ".join(_describe(episode, names_models) for episode in self.episodes)
            advice = "run" if results else f"add `--out {_SUGGESTED_FILE}`, then run"
            lines += [f"  = {heading}{' it' * bool(self.check)}: {listed}", f"  = help: to see why, {advice}"]
            commands = self._commands(str(results or _SUGGESTED_FILE), names_models)
            lines += [f"      {command}" for command in dict.fromkeys(commands)]
        return "\n".join(lines)

    @property
    def _is_by_score(self) -> bool:
        return self.episodes[0].score is not None

    def _commands(self, results: str, names_models: bool) -> list[str]:
        """Without an id, `explain` starts with the first failures. A low score may belong to a pass."""
        if not self._is_by_score:
            return [_explain_command([results], ["--check", self.check] if self.check else [])]
        return [
            _explain_command([results, episode.id], ["--model", episode.model] * names_models)
            for episode in self.episodes
        ]


def _describe(episode: NamedEpisode, names_models: bool) -> str:
    details = [one_line(episode.model)] * names_models
    details += [] if episode.score is None else [f"{episode.score:.3g}"]
    return f"`{one_line(episode.id)}`" + f" ({', '.join(details)})" * bool(details)


def _explain_command(arguments: list[str], flags: list[str]) -> str:
    looks_like_flag = any(argument.startswith("-") for argument in arguments)
    words = [*flags, "--", *arguments] if looks_like_flag else [*arguments, *flags]
    return shlex.join(["rubric", "explain", *map(escaped, words)])
