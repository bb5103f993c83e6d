"""Decides which of a rubric.toml's settings apply, given the flags or arguments of a run."""

from collections.abc import Collection
from pathlib import Path

from rubric.config.file import ConfigFile, Settings


def settings_to_use(config: ConfigFile, given: Settings, keys: Collection[str]) -> Settings:
    """The file's settings among `keys` that `given` does not override. `given` may also have `api_base`.

    The result's `map` has only the fields that `given` lacks, so the caller joins the two.
    """
    used = {key: value for key, value in config.settings.items() if key in keys and not given.get(key)}
    if "map" in keys:
        overridden = set(map(_field, given.get("map") or ())) - {"ignore"}
        used["map"] = [pair for pair in config.settings.get("map", ()) if _field(pair) not in overridden]
    for key in _overridden_votes_files(config.settings, given):
        used.pop(key, None)
    if (given.get("replay") or "replay" in used) and not (given.get("record") or "record" in used):
        used.pop("judge", None)
    if "judge" in used:
        from rubric.config.judge_restrictions import check_judge

        check_judge(used["judge"], given.get("api_base"), config.path)
    return {key: value for key, value in used.items() if value}


def _field(pair: str) -> str:
    return pair.partition("=")[0].strip()


def _overridden_votes_files(own: Settings, given: Settings) -> tuple[str, ...]:
    """Which of `replay` and `record` would defeat a flag, or mix another judge's votes into the file."""
    is_other_judge = given.get("judge") and "judge" in own and not _same(given["judge"], own["judge"])
    if given.get("replay") or is_other_judge:
        return "replay", "record"
    if given.get("record"):
        return () if "replay" in own and _same(given["record"], own["replay"]) else ("replay",)
    asks_a_judge = given.get("judge") or given.get("api_base")
    return ("replay",) if asks_a_judge and "record" not in own else ()


def _same(one: object, other: object) -> bool:
    return Path(str(one)).expanduser().resolve() == Path(str(other)).resolve()
