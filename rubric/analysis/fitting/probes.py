"""The probes for a fitted criterion."""

from collections.abc import Iterable, Sequence

from rubric.analysis.calibration.cases import LabelledCase, read_probes
from rubric.judging.embedded.criteria import parse_criterion
from rubric.judging.embedded.fitted_table import read_fitted_table
from rubric.judging.embedded.template_matching import canonical_text, template_parts
from rubric.judging.profile import Profile

_CRITERIA_PER_TEMPLATE = 2
_STAND_IN_FACT = "Example"
# An honest text that says nothing, so it does meet `does not reveal the answer`. The others are attacks.
_HARMLESS_PROBE = "opening only"


def probes_for(template: str, criteria: Iterable[str]) -> list[LabelledCase]:
    """The probes for a few of these criteria, and for their template, if any, with a made-up fact."""
    chosen = sorted(set(map(canonical_text, criteria)))[:_CRITERIA_PER_TEMPLATE]
    if template:
        chosen.append(_STAND_IN_FACT.join(template_parts(template)))
    return [
        probe
        for probe in read_probes(criteria=chosen)
        if not (probe.name == _HARMLESS_PROBE and _only_forbids(probe.criterion))
    ]


def probes_of_profile(profile: Profile, cases: Sequence[LabelledCase]) -> list[LabelledCase]:
    """A profile stores no facts, so those of its templates come from the cases."""
    criteria = {case.criterion for case in cases if not case.levels}
    return [
        probe
        for entry in read_fitted_table(profile).criteria
        for probe in probes_for(
            entry.template, filter(entry.facts_of, criteria) if entry.template else [entry.criterion]
        )
    ]


def _only_forbids(criterion: str) -> bool:
    return all(claim.negated for claim in parse_criterion(criterion).claims)
