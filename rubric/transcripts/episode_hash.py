"""A checksum of what the agent said and did, to tell later whether a dump still holds what was graded."""

import zlib

import msgspec

from rubric.model.episode import Episode
from rubric.support.cell import value_of

_encode = msgspec.json.Encoder(order="sorted", enc_hook=value_of).encode


def episode_hash(episode: Episode) -> str:
    """Return the checksum. Prompts and tool results are left out: they are large and vary little.

    An `Unknown` is hashed with its reason, so rewording a reason makes stored results look changed.
    """
    conversation = episode.conversation or {"replies": [], "calls": []}
    agent_output = [
        [reply.fields["text"] for reply in conversation["replies"]],
        [(call.fields["name"], call.fields["args"]) for call in conversation["calls"]],
        {name: [event.fields for event in events] for name, events in (episode.effects or {}).items()},
    ]
    try:
        text = _encode(agent_output)
    except UnicodeEncodeError:
        text = ascii(agent_output).encode()
    return f"{zlib.crc32(text):08x}"
