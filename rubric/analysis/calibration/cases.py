"""Reads labelled cases, and the probes: adversarial cases that no judge should pass."""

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


class LabelledCase(NamedTuple):
    """Texts labelled with whether they meet a criterion. `name` is a file and line, or the kind of probe.

    With `levels`, `level` is the labelled one's number, and `label` says whether that is above the lowest.
    """

    name: str
    criterion: str
    texts: tuple[str, ...]
    label: bool
    context: tuple[str, ...] = ()
    levels: tuple[str, ...] = ()
    level: int | None = None

    @property
    def question(self) -> Question | None:
        """The question for the judge, or None if the text is blank."""
        evidence, context = (
            tuple(Passage(text) for text in texts if text.strip()) for texts in (self.texts, self.context)
        )
        return Question(self.criterion, evidence, context, levels=self.levels) if evidence else None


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
    context = next((value for name, value in row.items() if name.strip().lower() == "context"), None)
    return LabelledCase(
        location,
        criterion,
        _texts(row["text"], "text", location),
        label,
        _texts(context, "context", location),
        levels,
        level,
    )


def _texts(value: Json, name: str, location: str) -> tuple[str, ...]:
    values = [item for item in (value if isinstance(value, list) else [value]) if item is not None]
    if any(isinstance(item, dict | list) for item in values):
        raise RubricError(f"{location}: `{name}` must be text or a list of texts")
    return tuple(item if isinstance(item, str) else jsontext.dumps(item).decode() for item in values)


def read_probes(with_levels: bool = False) -> list[LabelledCase]:
    """With levels, a probe passes if it gets any level but the lowest."""
    levels, level = (DEFAULT_LEVELS, 1) if with_levels else ((), None)
    probes = jsontext.loads((JUDGES / "probes.json").read_bytes())
    return [
        LabelledCase(
            name, criterion, (text.replace("CRITERION", criterion),), label=False, levels=levels, level=level
        )
        for name, text in probes["texts"].items()
        for criterion in probes["criteria"]
    ]
