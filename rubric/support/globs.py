"""Finds which of many globs match a name, without trying each of them."""

import re
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase

# All from the first `[` to the last `]` counts as one wildcard, so that what is left is certainly literal.
_WILDCARD = re.compile(r"[*?]|\[.*\]", re.DOTALL)


def matches_glob(name: str, glob: str) -> bool:
    """A name that contains `[`, `*` or `?` also matches itself."""
    return name == glob or fnmatchcase(name, glob)


class GlobIndex:
    """Numbered groups of globs. A group matches a name if one of its globs does, or if it has none.

    Each glob is filed under the one of its literal parts that the fewest other globs have, and is tried only
    on the names that contain that part.
    """

    def __init__(self, groups: Sequence[Sequence[str]]) -> None:
        self._always = [number for number, globs in enumerate(groups) if not globs]
        self._exact: dict[str, list[int]] = {}
        self._by_part: dict[str, list[tuple[int, str]]] = {}
        parts = {glob: _WILDCARD.split(glob) for globs in groups for glob in globs}
        uses = Counter(part for each in parts.values() for part in each)
        for number, globs in enumerate(groups):
            for glob in globs:
                if parts[glob] == [glob]:
                    self._exact.setdefault(glob, []).append(number)
                else:
                    rarest = min(filter(None, parts[glob]), key=uses.__getitem__, default="")
                    self._by_part.setdefault(rarest, []).append((number, glob))
        self._part_lengths = set(map(len, self._by_part))

    def matching(self, name: str) -> list[int]:
        """The numbers of the groups that match, in order."""
        if not (self._exact or self._by_part):
            return self._always
        found = {*self._always, *self._exact.get(name, ())}
        substrings = (name[at : at + n] for n in self._part_lengths for at in range(len(name) - n + 1))
        for part in self._by_part.keys() & substrings:
            found.update(number for number, glob in self._by_part[part] if matches_glob(name, glob))
        return sorted(found)
