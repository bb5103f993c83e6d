"""The `custom_id` of a batch request. Some providers allow only 64 letters, digits, `-` and `_`."""

import re
from typing import NamedTuple, Self

from rubric.judging.chat.voter import ChatIdentity
from rubric.judging.storage.keys import cache_key
from rubric.judging.storage.merging import RecordKey
from rubric.support.versions import FORMAT_VERSIONS, check_format_version

_VERSION = re.compile(r"rb([0-9]{1,3})-")
_FIELDS = re.compile(r"([0-9a-f]{8})-([0-9a-f]{6})-([0-9a-f]{32})-([qv])([0-9]{1,5})-([0-9]{1,5})")


class JudgeHashes(NamedTuple):
    """Hashes of the judge and its prompt. Neither depends on the endpoint or on a credential."""

    settings: str
    prompt: str

    @classmethod
    def of(cls, identity: ChatIdentity) -> Self:
        return cls(cache_key({"models": identity["models"]}, 0)[:8], identity["prompt"][:6])


class RequestId(NamedTuple):
    """`attempt` is the number of failed attempts at this vote that came before."""

    judge: JudgeHashes
    question: RecordKey
    vote: int
    attempt: int

    def __str__(self) -> str:
        key, quote = self.question
        vote = f"{'q' if quote else 'v'}{self.vote}"
        return "-".join([f"rb{FORMAT_VERSIONS['batch']}", *self.judge, key, vote, str(self.attempt)])

    @classmethod
    def parse(cls, text: object, location: str) -> Self | None:
        """None for an id that `--batch-out` did not write. Raises RubricError for one of a later release."""
        if not isinstance(text, str) or not (version := _VERSION.match(text)):
            return None
        check_format_version("batch", int(version[1]), location)
        if not (fields := _FIELDS.fullmatch(text, version.end())):
            return None
        settings, prompt, key, kind, vote, attempt = fields.groups()
        return cls(JudgeHashes(settings, prompt), (key, kind == "q"), int(vote), int(attempt))
