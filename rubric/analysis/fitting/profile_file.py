"""Writes a fitted profile: one TOML file with the judge's settings and the weights."""

import json
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path

from rubric.inputs.text import read_text
from rubric.judging.embedded.fitted_table import FittedTable
from rubric.judging.embedded.settings import model_folder, read_settings
from rubric.judging.profile import Profile
from rubric.judging.storage.merging import has_content
from rubric.support.errors import RubricError
from rubric.support.files import check_writable, replacing

_HEADING = "# The embedded judge, fitted by `rubric calibrate --fit`. Use it with `--judge`."


def criteria_in_target(path: Path) -> list[str]:
    """What an earlier fit left in the file. Raises RubricError if anything else would be overwritten."""
    check_writable(path)
    if path.suffix.lower() != ".toml":
        raise RubricError(
            f"`--fit` needs a name that ends in `.toml`, not `{path}`",
            "`--judge` recognises a profile by that ending",
        )
    if not has_content(path):
        return []
    try:
        entries = tomllib.loads(read_text(path))["fitted"].get("criteria", [])
        return [str(entry.get("criterion") or entry.get("template")) for entry in entries]
    except (RubricError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise RubricError(
            f"`{path}` exists and is not a fitted profile, so `--fit` will not overwrite it",
            f"choose another name; to build on a profile's settings, add `--judge {path}`",
        ) from None


def write_profile(path: Path, base: Profile, table: FittedTable) -> None:
    """Every setting is spelled out, so that a later release's defaults do not change this judge."""
    settings = read_settings(base)
    values = settings.model_dump(exclude_none=True)
    folder = model_folder(base, settings)
    if folder and not Path(settings.model).expanduser().is_absolute():
        relative = Path(os.path.relpath(folder, path.parent.resolve())).as_posix()
        values["model"] = relative if relative.startswith(".") else f"./{relative}"
    top = base.model_dump(exclude_defaults=True, exclude={"settings", "fitted", "path"})
    sections = [
        _section(_HEADING, top),
        _section("[settings]", values),
        _section("[fitted]", table.model_dump(exclude={"criteria"})),
        *(
            _section("[[fitted.criteria]]", entry.model_dump(exclude_defaults=True))
            for entry in table.criteria
        ),
    ]
    with replacing(path) as stream:
        stream.write("\n".join(sections).encode())


def _section(heading: str, values: Mapping[str, object]) -> str:
    return "".join([f"{heading}\n", *(f"{key} = {_toml(value)}\n" for key, value in values.items())])


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    # TOML reads JSON's scalars, but for an unescaped DEL.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
