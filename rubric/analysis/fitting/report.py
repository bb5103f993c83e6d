"""What `rubric calibrate --fit --json` prints."""

from typing import Literal

import msgspec

from rubric.analysis.fitting.agreement import FitAgreement

FitOutcome = Literal[
    "fitted", "no_help", "probe_passes", "too_few_labels", "one_kind", "has_levels", "has_secret", "not_tried"
]


class CriterionFit(msgspec.Struct, frozen=True, kw_only=True):
    """`criterion` may be a template, and `criteria` is then the number of its criteria that have labels."""

    criterion: str
    template: Literal["given", "inferred"] | None = None
    criteria: int = 1
    n: int
    labelled_pass: int = 0
    labelled_fail: int = 0
    repeated: int = 0
    conflicting: int = 0
    fitted: bool = False
    outcome: FitOutcome
    reason: str
    before: FitAgreement | None = None
    after: FitAgreement | None = None
    """Cross-validated."""
    probes_passed: list[str] = []


class FitReport(msgspec.Struct, frozen=True, kw_only=True):
    """`profile` and `judge_hash` are None if nothing was written."""

    criteria: list[CriterionFit]
    left_out: dict[str, int]
    carried_over: list[str] = []
    """The fitted criteria that were copied from the profile of `--judge`."""
    profile: str | None = None
    judge_hash: str | None = None
