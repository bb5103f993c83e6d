"""Warnings that are counted while dumps are read, and shown once at the end."""

from collections import Counter

from rubric.support.jsontext import Json

_MAX_DISTINCT = 100
_MAX_LEFT_OVER_PATHS = 500
_OVERFLOW_MESSAGE = "further warnings are not shown"


class ReadWarnings:
    """Collects warnings. It can be pickled, so each worker keeps its own and the main process merges them.

    Attributes:
        formats: The number of episodes read in each format.
        left_over: How often each path was neither read nor declared harmless.
        doubtful_paths: Those of the paths that may hold a call or a reply.
        harmless: If set to a list, collects the values that are declared harmless.
    """

    def __init__(self) -> None:
        self.formats: Counter[str] = Counter()
        self.left_over: Counter[str] = Counter()
        self.doubtful_paths: set[str] = set()
        self.harmless: list[Json] | None = None
        self._counts: Counter[str] = Counter()
        self._provisional: dict[str, bool] = {}
        self._keys: dict[str, Counter[str]] = {}
        self._distinct_after: dict[str, int] = {}

    def add(self, message: str, times: int = 1) -> None:
        fits = message in self._counts or len(self._counts) < _MAX_DISTINCT
        self._counts[message if fits else _OVERFLOW_MESSAGE] += times

    def add_left_over(self, path: str, value: Json, doubt: bool = False) -> None:
        if path in self.left_over or len(self.left_over) < _MAX_LEFT_OVER_PATHS:
            self.left_over[path] += 1
        if doubt and path in self.left_over:
            self.doubtful_paths.add(path)

    def add_harmless(self, value: Json) -> None:
        """Declare a value harmless where no layout can, such as a row that belongs to no episode."""
        if self.harmless is not None:
            self.harmless.append(value)

    def add_unless_withdrawn(self, message: str) -> None:
        """Add a warning that is dropped if any process calls `withdraw` on it, earlier or later."""
        self._provisional.setdefault(message, True)

    def add_if_repeated(self, message: str, key: str) -> None:
        """Add a warning that is shown only if it is added twice with one key, in any processes."""
        self._keys.setdefault(message, Counter())[key] += 1

    def withdraw(self, message: str) -> None:
        self._provisional[message] = False

    def end_file(self, location: str) -> None:
        """Note that the warnings from now on are of later files."""
        self._distinct_after[location] = len(self._counts)

    def list_first(self, other: "ReadWarnings", location: str) -> None:
        """Reserve the order of the warnings that `other` had by the end of a file. Call `merge` next."""
        for message in list(other._counts)[: other._distinct_after.get(location)]:
            self.add(message, 0)

    def merge(self, other: "ReadWarnings") -> None:
        self.formats.update(other.formats)
        self.left_over.update(other.left_over)
        self.doubtful_paths |= other.doubtful_paths
        for message, times in other._counts.items():
            self.add(message, times)
        for message, keys in other._keys.items():
            self._keys.setdefault(message, Counter()).update(keys)
        for message, active in other._provisional.items():
            self._provisional[message] = active and self._provisional.get(message, True)

    def lines(self) -> list[str]:
        counted = [
            text if times == 1 else f"{text} ({times:,} times)" for text, times in self._counts.items()
        ]
        repeated = [text for text, keys in self._keys.items() if keys.total() > len(keys)]
        return counted + repeated + [text for text, active in self._provisional.items() if active]
