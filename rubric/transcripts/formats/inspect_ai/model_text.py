"""Finds the text that the agent's model wrote and that a sample's messages lack."""

from collections.abc import Iterable

from rubric.support.jsontext import JsonObject
from rubric.transcripts.fields import as_map, as_text, dig, first_of, without_whitespace
from rubric.transcripts.messages.candidates import Likelihood, ReplyCandidate, possible_part
from rubric.transcripts.messages.markup import without_thoughts
from rubric.transcripts.resuming_search import ResumingSearch


def unlisted_texts(events: list[JsonObject], messages: list[JsonObject]) -> dict[int, JsonObject]:
    """Return a message for each such text, by the `id()` of its model event.

    A turn with calls is a step of the agent's loop, so its text is a reply that was trimmed from the history.
    Text alone may also be a solver's draft or plan, and is a possible reply. A sub-agent's text is not a
    reply, nor is text that was passed on to the agent, such as a critic's or a simulated user's.
    """
    by_agent = _searchable(each for each in messages if each["role"] == "assistant")
    to_agent = _searchable(
        each for each in messages if each["role"] != "assistant" and each.get("source") != "input"
    )
    found = {}
    for event in events:
        choices = dig(event, "output", "choices") if event["event"] == "model" else None
        if not choices or event["in_tool"] or event.get("role"):
            continue
        output = as_map(dig(choices[0], "message"))
        text = without_thoughts(text_of(output))[0]
        if (compact := without_whitespace(text)) in by_agent:
            continue
        message = {"role": "assistant", "time": first_of(event, "completed", "timestamp")}
        if output.get("tool_calls"):
            found[id(event)] = message | {"content": text}
        elif compact not in to_agent:
            candidate = ReplyCandidate("events[*].output", text, Likelihood.PLAUSIBLE)
            found[id(event)] = message | {"content": None, "unread": [possible_part(candidate)]}
    return found


def _searchable(messages: Iterable[JsonObject]) -> ResumingSearch:
    return ResumingSearch(without_whitespace(*map(text_of, messages)))


def text_of(message: JsonObject) -> str:
    content = message.get("content")
    return (
        "\n".join(as_text(dig(part, "text")) for part in content).strip()
        if isinstance(content, list)
        else as_text(content).strip()
    )
