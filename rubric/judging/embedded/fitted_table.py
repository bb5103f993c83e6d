"""The `[fitted]` table of an entailment profile: a classifier's weights for each fitted criterion."""

from collections.abc import Mapping
from functools import cached_property
from hashlib import sha256
from typing import NamedTuple, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, ValidationError, model_validator

from rubric.judging.embedded.classifier import Classifier
from rubric.judging.embedded.template_matching import (
    FACT_KINDS,
    FactKind,
    canonical_text,
    fact_kind,
    filled_facts,
    is_template,
    template_parts,
)
from rubric.judging.profile import Profile
from rubric.support.display import one_line
from rubric.support.errors import RubricError
from rubric.support.versions import FORMAT_VERSIONS, check_format_version

FIT_AGAIN = "fit it again from its labels: `rubric calibrate LABELS --fit PROFILE.toml`"


class _StoredModel(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class FactRule(_StoredModel):
    """What may fill one placeholder. A text passes only if it shows a fact that is `required`."""

    kind: FactKind
    max_words: int = Field(ge=1)
    required: bool

    def allows(self, fact: str) -> bool:
        is_of_kind = FACT_KINDS.index(fact_kind(fact)) <= FACT_KINDS.index(self.kind)
        return is_of_kind and len(fact.split()) <= self.max_words


class FittedCriterion(_StoredModel):
    """`excluded` has the templates that this one matches too, and that were found to be better unfitted."""

    criterion: str = ""
    template: str = ""
    facts: list[FactRule] = []
    excluded: list[str] = []
    labels: int = Field(ge=1)
    bias: FiniteFloat
    weights: list[FiniteFloat]

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if bool(self.criterion.strip()) == bool(self.template):
            raise ValueError("each entry needs either `criterion` or `template`")
        if self.template and not is_template(self.template):
            raise ValueError("a `template` needs a placeholder and some fixed text")
        if len(self.facts) != len(template_parts(self.template)) - 1:
            raise ValueError("`facts` needs one entry for each placeholder")
        return self

    @property
    def name(self) -> str:
        return self.criterion or self.template

    @property
    def key(self) -> tuple[str, ...]:
        """The same for entries that are about the same criteria, however placeholders are named."""
        return template_parts(self.template) if self.template else (canonical_text(self.criterion),)

    @cached_property
    def classifier(self) -> Classifier:
        return Classifier(np.array(self.weights, dtype=np.float64), self.bias)

    @cached_property
    def digest(self) -> str:
        return sha256(ascii(self.model_dump()).encode()).hexdigest()[:16]

    def facts_of(self, criterion: str) -> tuple[str, ...] | None:
        """The criterion's facts, or None if this entry is not about it."""
        if not self.template:
            return () if self.key == (canonical_text(criterion),) else None
        facts = filled_facts(self.template, criterion)
        if facts is None or not all(map(FactRule.allows, self.facts, facts)):
            return None
        return None if any(filled_facts(other, criterion) is not None for other in self.excluded) else facts


class FittedMatch(NamedTuple):
    entry: FittedCriterion
    facts: tuple[str, ...]


class FittedTable(_StoredModel):
    """`fitted_on` is all that the features depend on, and `dimensions` is their number."""

    format: int = Field(default=FORMAT_VERSIONS["fitted"], ge=1)
    fitted_on: dict[str, str | int] = {}
    dimensions: int = Field(default=0, ge=0)
    criteria: list[FittedCriterion] = []

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        seen = set()
        for entry in self.criteria:
            name = f"`{one_line(entry.name, 60)}`"
            if not entry.weights or len(entry.weights) != self.dimensions:
                raise ValueError(f"{name} has {len(entry.weights):,} weights, not {self.dimensions:,}")
            if entry.key in seen:
                raise ValueError(f"{name} has two entries")
            seen.add(entry.key)
        return self

    @cached_property
    def digest(self) -> str:
        entries = sorted(entry.digest for entry in self.criteria)
        return sha256(ascii([sorted(self.fitted_on.items()), entries]).encode()).hexdigest()[:16]

    @cached_property
    def _in_order_of_matching(self) -> list[FittedCriterion]:
        return sorted(
            self.criteria, key=lambda each: (bool(each.template), -len("".join(each.key)), each.key)
        )

    def find(self, criterion: str) -> FittedMatch | None:
        """The entry with this exact text, or else the matching template that has the most fixed text."""
        for entry in self._in_order_of_matching:
            if (facts := entry.facts_of(criterion)) is not None:
                return FittedMatch(entry, facts)
        return None


def read_fitted_table(profile: Profile) -> FittedTable:
    """Raises RubricError if the table is damaged, or from a later release."""
    where = f"the judge profile `{profile.path}`"
    check_format_version("fitted", profile.fitted.get("format"), where)
    try:
        return FittedTable.model_validate(profile.fitted)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        key = next((f"`{part}`: " for part in reversed(first["loc"]) if isinstance(part, str)), "")
        why = first["msg"].removeprefix("Value error, ")
        raise RubricError(
            f"the weights in {where} are damaged: {key}{why[:1].lower()}{why[1:]}", FIT_AGAIN
        ) from None


def check_fitted_on(table: FittedTable, present: Mapping[str, str | int], profile: Profile) -> None:
    """Raise RubricError unless the weights belong to the features that this judge computes."""
    for name in {**present, **table.fitted_on} if table.criteria else ():
        if (then := table.fitted_on.get(name, "none")) != (now := present.get(name, "none")):
            raise RubricError(
                f"the weights in the judge profile `{profile.path}` do not belong to this judge: "
                f"they were fitted with `{name}` `{then}`, and it is now `{now}`",
                FIT_AGAIN,
            )
