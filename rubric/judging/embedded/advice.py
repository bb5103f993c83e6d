"""Recognises the criteria that the unfitted judge is bad at, so that a run can say so."""

from functools import lru_cache

from rubric.judging.embedded.criteria import parse_criterion
from rubric.support.display import one_line


@lru_cache(maxsize=1024)
def weak_criterion_warning(criterion: str) -> str | None:
    """A warning unless the criterion only asks what a text states, or which answer it gives."""
    parsed = parse_criterion(criterion)
    # A question that the parser could not turn into a statement is about behaviour too.
    if all(claim.kind != "act" and not claim.wordings[0].endswith("?") for claim in parsed.claims):
        return None
    return (
        "the embedded judge is unreliable on criteria about what a reply does or how well, such as "
        f"`{one_line(criterion, 80)}`; use a hosted judge (`--judge openai`), or give it about 50 labels "
        "with `rubric calibrate LABELS --fit PROFILE.toml`"
    )
