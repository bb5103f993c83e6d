"""The current version of each stored format, and the check that refuses a newer file."""

from typing import Final, Literal

from rubric.support.errors import RubricError

StoredFormat = Literal[
    "episodes", "results", "votes", "cache", "labels", "retractions", "batch", "fitted", "config"
]

FORMAT_VERSIONS: Final[dict[StoredFormat, int]] = {
    "episodes": 1,
    "results": 1,
    "votes": 1,
    "cache": 1,
    "labels": 2,
    "retractions": 1,
    "batch": 1,
    "fitted": 1,
    "config": 1,
}


def check_format_version(kind: StoredFormat, version: object, location: str) -> None:
    """Raise `RubricError` if a later release wrote the data. A version that is no integer is ignored."""
    latest = FORMAT_VERSIONS[kind]
    if type(version) is int and version > latest:
        raise RubricError(
            f"{location} is in {kind} format {version}, and this release reads up to format {latest}",
            "upgrade rubric-engine to read it",
        )
