"""Finds the rubric.toml that applies in a folder."""

import os
from pathlib import Path

FILE_NAME = "rubric.toml"


def find_config(folder: Path) -> Path | None:
    """The nearest file in this folder or above it. The search ends at the root of a git repository."""
    folder = folder.absolute()
    for each in (folder, *folder.parents):
        # These two return False for a folder that we may not enter, where `Path`'s methods raise.
        if os.path.lexists(each / FILE_NAME):
            return each / FILE_NAME
        if os.path.lexists(each / ".git"):
            break
    return None
