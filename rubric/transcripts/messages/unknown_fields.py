"""Accounts for the keys of a message, or of one of its parts, that no reader knows."""

from rubric.inputs.keys import fold_key
from rubric.support.jsontext import Json, JsonObject
from rubric.support.redaction import scrub
from rubric.transcripts.layout import child_path, is_empty
from rubric.transcripts.messages.candidates import (
    CallCandidate,
    Candidate,
    Likelihood,
    find_candidates,
    possible_part,
)
from rubric.transcripts.messages.message_builder import MessageBuilder

_METADATA_KEY_ENDINGS = ("id", "usage", "metadata", "model", "reason")
_MAX_CANDIDATES = 50


def add_unknown_fields(
    unknown: JsonObject, builder: MessageBuilder, has_content: bool = True, path: str = "message"
) -> None:
    """Report the fields as unread. In the agent's message, add those that may be a call or a reply.

    Args:
        unknown: The fields, under their original keys.
        builder: The message that they belong to.
        has_content: The message has text, calls or reasoning. Without any, these fields may be all of it.
        path: Where the fields are, for `rubric inspect`.
    """
    for key, value in unknown.items():
        if is_empty(value):
            continue
        where = child_path(path, key)
        builder.read_warnings.add_left_over(where, value)
        # `all` is the recipient of an ordinary message in ChatGPT's exports, and any other is a tool.
        if builder.role != "assistant" or not isinstance(value, str | list | dict) or value == "all":
            continue
        name = fold_key(key)
        if name == "recipient" or not (has_content or name.endswith(_METADATA_KEY_ENDINGS)):
            if not builder.calls_seen:
                builder.add_unread(name, scrub(value))
            continue
        found = [each for each in find_candidates(where, value) if _is_likely(each, value, builder)]
        if len(found) > _MAX_CANDIDATES or (found and not (builder.has_text or builder.calls_seen)):
            builder.add_unread(name, scrub(value))
        else:
            for part in map(possible_part, found):
                builder.add_unread(part["type"], part.get("content"))


def _is_likely(candidate: Candidate, value: Json, builder: MessageBuilder) -> bool:
    """Prose counts only directly under the key, since nested metadata often holds some."""
    if isinstance(candidate, CallCandidate) and candidate.name is None and not builder.calls_seen:
        return True
    if isinstance(candidate, CallCandidate) or isinstance(value, str):
        return candidate.likelihood >= Likelihood.PLAUSIBLE
    return candidate.likelihood is Likelihood.STRONG
