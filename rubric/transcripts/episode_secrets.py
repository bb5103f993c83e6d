"""Finds the secrets in an episode, so that they can be hidden in all output about it."""

from collections.abc import Mapping
from functools import lru_cache

from rubric.model.episode import Episode
from rubric.support import jsontext
from rubric.support.cell import replace_cells
from rubric.support.jsontext import Json
from rubric.support.redaction import json_may_hold_credential
from rubric.support.secrets.assignments import may_hold_assignment
from rubric.support.secrets.finding import find_secrets
from rubric.support.secrets.hiding import Secrets

# A system prompt is often a third of an episode, and the same in all of them.
_may_hold_secret = lru_cache(maxsize=8)(may_hold_assignment)


def episode_secrets(episode: Episode) -> Secrets:
    """The values under secret names anywhere in the episode."""
    record: Mapping[str, Json] = episode.record
    match record.get("messages"):
        case [{"role": "system", "content": str(prompt)} as first, *rest] if not _may_hold_secret(prompt):
            record = {**record, "messages": [{**first, "content": None}, rest]}
    return find_secrets(record).including(episode.removed_secrets)


def has_credential(episode: Episode) -> bool:
    """Whether the episode may hold text in the shape of a well-known kind of credential."""
    return json_may_hold_credential(jsontext.dumps(replace_cells(episode.record)))


def removed_secrets(row: Mapping[str, Json], record: Mapping[str, Json]) -> frozenset[str]:
    """The secrets in those parts of a row that were changed, and perhaps redacted, to make its record."""
    changed = {
        key: value
        for key, value in row.items()
        if value is not None and (kept := record.get(key)) is not value and kept != value
    }
    return find_secrets(changed).values if changed else frozenset()
