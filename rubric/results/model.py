"""The public `Result` and `CheckResult`: pydantic models with the fields of `rubric.model.result`.

Scoring writes msgspec records, which is faster and spares it the import of pydantic. Stored results are
validated by the models here.
"""

from types import GenericAlias
from typing import TYPE_CHECKING, Annotated, Any, Self, get_args, get_origin

import msgspec
from pydantic import BaseModel, ConfigDict, Field, create_model, field_validator, model_validator

from rubric.model.judgement import JudgementRecord, StoredPassage
from rubric.model.result import CheckRecord, ResultRecord, ThresholdRecord
from rubric.model.vote import Vote
from rubric.results.credit import raw_score
from rubric.results.explaining import explain
from rubric.results.feedback import feedback

# Keys that a later release adds survive being read and written by this one.
_CONFIG = ConfigDict(extra="allow", frozen=True)


def _derive(name: str, record: type[msgspec.Struct], **list_items: type[BaseModel]) -> type[BaseModel]:
    """A model with the record's fields. `list_items` gives the model for each list of nested records."""
    fields: dict[str, Any] = {}
    for field in msgspec.structs.fields(record):
        annotation, meta = (
            get_args(field.type) if get_origin(field.type) is Annotated else (field.type, msgspec.Meta())
        )
        if field.name in list_items:
            annotation = GenericAlias(list, list_items[field.name])
        default = field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()
        fields[field.name] = (
            annotation,
            Field(... if field.required else default, description=meta.description, ge=meta.ge, le=meta.le),
        )
    return create_model(name, __config__=_CONFIG, __doc__=record.__doc__, __module__=__name__, **fields)


VoteModel = _derive("VoteModel", Vote)
ThresholdModel = _derive("ThresholdModel", ThresholdRecord)
PassageModel = _derive("PassageModel", StoredPassage)
JudgementModel = _derive(
    "JudgementModel", JudgementRecord, votes=VoteModel, evidence=PassageModel, context=PassageModel
)

if TYPE_CHECKING:
    # A type checker cannot run `_derive`, so it is told the same by inheritance.
    class CheckResult(CheckRecord, BaseModel): ...  # type: ignore[metaclass]

    class _ResultFields(ResultRecord, BaseModel):  # type: ignore[metaclass]
        checks: list[CheckResult] = []  # type: ignore[assignment]

else:
    CheckResult = _derive("CheckResult", CheckRecord, judgements=JudgementModel)
    _ResultFields = _derive("_ResultFields", ResultRecord, checks=CheckResult, thresholds=ThresholdModel)


class Result(_ResultFields):
    """The outcome of one episode, with the keys of a line of a results file as attributes."""

    @field_validator("trial", mode="before")
    @classmethod
    def _default_trial(cls, trial: object) -> object:
        return 0 if trial is None else trial

    @model_validator(mode="after")
    def _derive_raw_score(self) -> Self:
        """Earlier releases did not write it. It stays unset, so that `to_dict` gives what was stored."""
        if "raw_score" not in self.model_fields_set:
            is_ungraded = self.code == "no_required_check"
            below_zero = 0.0 if self.score or is_ungraded else min(0.0, raw_score(self.checks, passed=False))
            self.__dict__["raw_score"] = self.score + below_zero
        return self

    @property
    def passed(self) -> bool:
        """Whether the status is `pass`."""
        return self.status == "pass"

    def explain(self, *, all: bool = False) -> str:
        """Return what `rubric explain` prints: each failure and error in full, and each pass in one line.

        Args:
            all: Show the checks that passed in full too, with their rubric lines, evidence and votes.
        """
        return explain(self, in_full=all)

    def feedback(self, details: bool = False) -> str:
        """Return text for the agent. It never shows a hidden check, the status or the score.

        Args:
            details: Add reasons, expected values and the filled-in parts of checks' names.
        """
        return feedback(self, details)

    def to_dict(self) -> dict[str, Any]:
        """Return the result as `rubric score` writes it."""
        return self.model_dump(exclude_unset=True)
