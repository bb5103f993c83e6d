"""Detects duplicate episode ids, using a few bytes of memory per episode."""

from rubric.support.display import one_line
from rubric.transcripts.read_warnings import ReadWarnings

_MAX_LISTED = 5
_BUCKETS = 1 << 16


class DuplicateIdDetector:
    """Warns of ids seen before. Their 64-bit hashes are packed in bytes, as a set is ten times larger."""

    def __init__(self, read_warnings: ReadWarnings) -> None:
        self._read_warnings = read_warnings
        self._buckets: dict[int, bytes] = {}
        self._duplicate_count = 0

    def add(self, episode_id: str, source: str, unmerged: ReadWarnings | None = None) -> None:
        """`unmerged` has the warnings of a shard. Those up to the episode's file are listed first."""
        digest = hash(episode_id)
        index, packed = hash((episode_id, 1)) % _BUCKETS, digest.to_bytes(8, signed=True)
        bucket = self._buckets.get(index, b"")
        if packed not in bucket:
            self._buckets[index] = bucket + packed
            return
        self._duplicate_count += 1
        if unmerged and self._duplicate_count <= _MAX_LISTED + 1:
            self._read_warnings.list_first(unmerged, source.rpartition(":")[0])
        if self._duplicate_count <= _MAX_LISTED:
            self._read_warnings.add(f"duplicate id `{one_line(episode_id)}` at {source}; every copy is kept")
        else:
            self._read_warnings.add("another episode has a duplicate id")
