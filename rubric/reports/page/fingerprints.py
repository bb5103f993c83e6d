"""What a link holds beside an episode's id, model and trial, so that it never opens another episode."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from rubric.analysis.rows import ResultRow


class Fingerprint(NamedTuple):
    """`content` covers the task and the transcript. `origin` tells apart copies that agree in all else."""

    content: str
    origin: str


def fingerprints(rows: Sequence[ResultRow]) -> dict[ResultRow, Fingerprint]:
    identities = {
        row: (row.result.id, row.result.model, row.result.trial, row.result.task_id, row.result.episode_hash)
        for row in rows
    }
    copies = Counter(identities.values())
    seen: Counter[tuple[object, ...]] = Counter()
    found = {}
    for row, identity in identities.items():
        origin = ""
        if copies[identity] > 1:
            place = (*identity, row.file.name, row.result.source, row.result.rubric_hash, row.group)
            seen[place] += 1
            origin = _short_hash((place, seen[place]))
        found[row] = Fingerprint(_short_hash((row.result.task_id, row.result.episode_hash)), origin)
    return found


def _short_hash(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:8]
