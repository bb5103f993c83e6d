"""Finds the command in a response of mini-swe-agent's, and the return code in the command's output."""

import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import islice
from typing import NamedTuple, Protocol

from rubric.transcripts.fields import BadRowError

# The `action_regex` of each built-in configuration.
_BUILT_IN_PATTERNS = (
    r"```mswea_bash_command\s*\n(.*?)\n```",
    r"<mswea_bash_command>(.*?)</mswea_bash_command>",
    r"```bash\s*\n(.*?)\n```",
)
# Each built-in template for a command's output: tags, JSON, and Python's `repr` of a map.
_RETURN_CODE = re.compile(
    r"\s*(?:<exception>.*?</exception>\s*)?<returncode>(-?\d+)</returncode>"
    r'|\s*\{\s*"returncode": (-?\d+),\s*"output'
    r"|Observation: \{'output': .*['\"], 'returncode': (-?\d+)",
    re.DOTALL,
)
_FORMAT_ERROR = re.compile(r"\s*(?:Please always provide EXACTLY ONE action|Format error)")
_FENCE_TAG = re.compile(r"^\s{0,9}```([\w-]{1,40})$", re.MULTILINE)
_MAX_TAGS = 8


class WrittenCommand(NamedTuple):
    """A command, and the text of the response without it."""

    command: str
    reply: str


class PatternGuess(NamedTuple):
    """The pattern of a run's commands. Unless it is trusted, a response may hold one that it misses."""

    pattern: str
    is_trusted: bool

    def may_be_output(self, answer: str) -> bool:
        """Return whether the answer to a response in which no command was found may be a command's output."""
        return return_code(answer) is not None or not (self.is_trusted or _FORMAT_ERROR.match(answer))


class _Re2Match(Protocol):
    def span(self) -> tuple[int, int]: ...
    def groups(self) -> tuple[bytes | None, ...]: ...


def written_command(text: str, pattern: str) -> WrittenCommand | None:
    """Return the command that was run. A response with none, or with several, is a format error."""
    data = text.encode("utf-8", "surrogatepass")
    matches = list(islice(_finder(pattern)(data), 2))
    if len(matches) != 1:
        return None
    (start, end), groups = matches[0].span(), matches[0].groups()
    command = groups[0] or b"" if groups else data[start:end]
    return WrittenCommand(_decode(command), _decode(data[:start] + data[end:]))


def guess_pattern(prompt: str, responses: list[str]) -> PatternGuess:
    """Return the pattern of a run whose file does not name it. Its prompt usually shows an example."""
    prompt_bytes = prompt.encode("utf-8", "surrogatepass")
    tags = islice(dict.fromkeys(_FENCE_TAG.findall(prompt)), _MAX_TAGS)
    shown = (rf"```{tag}\s*\n(.*?)\n```" for tag in tags)

    @cache
    def evidence(pattern: str) -> tuple[int, bool]:
        is_shown = any(_finder(pattern)(prompt_bytes))
        return sum(written_command(text, pattern) is not None for text in responses), is_shown

    best = max(_BUILT_IN_PATTERNS, key=evidence)
    count, is_shown = evidence(best)
    # A prompt also quotes code, so a fence of its own counts only where no built-in one fits or is shown.
    if 2 * count <= len(responses) and not is_shown:
        best = max([best, *shown], key=evidence)
        count, is_shown = evidence(best)
    return PatternGuess(best, count > 0 and (is_shown or 2 * count >= len(responses)))


def return_code(output: str) -> int | None:
    found = _RETURN_CODE.match(output)
    return int(found[1] or found[2] or found[3]) if found else None


def _decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogatepass").strip()


@lru_cache(maxsize=32)
def _finder(pattern: str) -> Callable[[bytes], Iterator[_Re2Match]]:
    """The pattern may come from a dump, so it is run by RE2, in linear time."""
    import re2

    options = re2.Options()
    options.log_errors, options.dot_nl = False, True
    try:
        find: Callable[[bytes], Iterator[_Re2Match]] = re2.compile(pattern.encode(), options).finditer
    except re2.error:
        raise BadRowError("the run's `action_regex` is not a valid RE2 pattern") from None
    return find
