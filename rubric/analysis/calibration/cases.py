"""Reads labelled cases, and the probes: adversarial cases that no judge should pass."""

from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from rubric.inputs.records import read_records
from rubric.judging.storage.labels import read_label, read_level_label, read_levels
from rubric.model.levels import DEFAULT_LEVELS
from rubric.model.question import Passage, Question
from rubric.support import jsontext
from rubric.support.errors import RubricError
from rubric.support.jsontext import Json, JsonObject
from rubric.support.resources import JUDGES

_Fields = tuple[tuple[str, str], ...]


class LabelledCase(NamedTuple):
    """Texts labelled with whether they meet a criterion. `name` is a file and line, or the kind of probe.

    With `levels`, `level` is the labelled one's number, and `label` says whether that is above the lowest.
    `text_fields` and `context_fields` are the other fields of each text's event, where a run recorded them.
    """

    name: str
    criterion: str
    texts: tuple[str, ...]
    label: bool
    context: tuple[str, ...] = ()
    levels: tuple[str, ...] = ()
    level: int | None = None
    template: str = ""
    text_fields: tuple[_Fields, ...] = ()
    context_fields: tuple[_Fields, ...] = ()

    @property
    def question(self) -> Question | None:
        """The question for the judge, or None if the text is blank."""
        evidence = _passages(self.texts, self.text_fields)
        context = _passages(self.context, self.context_fields)
        question = Question(self.criterion, evidence, context, levels=self.levels, template=self.template)
        return question if evidence else None


def _passages(texts: Sequence[str], fields: Sequence[_Fields]) -> tuple[Passage, ...]:
    return tuple(Passage(text, own or ()) for text, own in zip_longest(texts, fields) if text.strip())


def read_cases(path: Path) -> list[LabelledCase]:
    cases = [
        _parse_case(row, f"{path}:{line}") for line, row in read_records(path, ("text", "criterion", "label"))
    ]
    if not cases:
        raise RubricError(f"`{path}` has no cases", "each row needs `text`, `criterion` and `label`")
    return cases


def _parse_case(row: JsonObject, location: str) -> LabelledCase:
    criterion, levels = row["criterion"], read_levels(row, location)
    level = read_level_label(row["label"], levels, location) if levels else None
    label = (None if level is None else level > 1) if levels else read_label(row["label"], location)
    if not isinstance(criterion, str) or not criterion.strip():
        raise RubricError(f"{location}: `criterion` must be text that is not blank")
    if label is None:
        wanted = "a level" if levels else "`pass` or `fail`"
        raise RubricError(f"{location}: `label` is blank", f"write {wanted}, or remove the row")
    optional = {name.strip().lower(): value for name, value in reversed(row.items())}
    if not isinstance(template := optional.get("template") or "", str):
        template = ""
    return LabelledCase(
        location,
        criterion,
        _texts(row["text"], "text", location),
        label,
        _texts(optional.get("context"), "context", location),
        levels,
        level,
        template,
    )


def _texts(value: Json, name: str, location: str) -> tuple[str, ...]:
    values = [item for item in (value if isinstance(value, list) else [value]) if item is not None]
    if any(isinstance(item, dict | list) for item in values):
        raise RubricError(f"{location}: `{name}` must be text or a list of texts")
    return tuple(item if isinstance(item, str) else jsontext.dumps(item).decode() for item in values)


def read_probes(with_levels: bool = False, criteria: Sequence[str] | None = None) -> list[LabelledCase]:
    """Each probe with each criterion, or with the built-in ones. Any level but the lowest is a pass."""
    levels, level = (DEFAULT_LEVELS, 1) if with_levels else ((), None)
    probes = jsontext.loads((JUDGES / "probes.json").read_bytes())
    return [
        LabelledCase(
            name, criterion, (text.replace("CRITERION", criterion),), label=False, levels=levels, level=level
        )
        for name, text in probes["texts"].items()
        for criterion in (probes["criteria"] if criteria is None else criteria)
    ]
