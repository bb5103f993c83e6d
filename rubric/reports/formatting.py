"""Formats numbers and names for sentences and table cells."""

from collections.abc import Callable, Iterable, Sequence

from rubric.analysis.bounds import is_exact
from rubric.results.outcomes import Bounds
from rubric.support.display import one_line


def quoted(name: str, limit: int = 80) -> str:
    """Put a user's text between backticks, on one line."""
    return "`" + (one_line(name, limit).replace("`", "'") or " ") + "`"


def name_list(names: Iterable[str], limit: int = 4) -> str:
    """Quote and join names, ending with "and N more" if there are too many."""
    all_names = list(names)
    shown = [quoted(name) for name in all_names[: limit if len(all_names) > limit + 1 else None]]
    return join_with_and(
        shown + ([f"{len(all_names) - len(shown):,} more"] if len(all_names) > len(shown) else [])
    )


def join_with_and(parts: Sequence[str]) -> str:
    return " and ".join([", ".join(parts[:-1]), parts[-1]] if len(parts) > 1 else parts)


def inflect(count: int, one: str, many: str) -> str:
    """Return the singular or the plural form, as `count` requires."""
    return one if count == 1 else many


def percent(rate: float) -> str:
    """Format a rate. A rate that is not exactly 0 or 1 is never rounded to 0% or 100%."""
    if 1e-12 < rate < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= rate < 1 - 1e-12 else f"{rate:.1%}"


def percent_range(ends: tuple[float, float]) -> str:
    return f"{percent(ends[0])[:-1]}–{percent(ends[1])}"


def percent_bounds(bounds: Bounds) -> str:
    """Format a rate, or its range if it depends on errors."""
    return percent(bounds[0]) if is_exact(bounds) else percent_range(bounds)


def bounds_text(bounds: Bounds, text_of: Callable[[float], str], separator: str = " to ") -> str:
    """Format a figure, or its range if it depends on errors."""
    return separator.join(dict.fromkeys(map(text_of, bounds)))


def score_bounds_text(bounds: Bounds, digits: int = 3) -> str:
    return bounds_text(bounds, lambda score: f"{score:.{digits}f}", "–")


def points(change: float) -> str:
    """Format a change of rate in percentage points."""
    return f"{change * 100:+.1f}" if round(change * 100, 1) else "0.0"


def p_text(p: float) -> str:
    """Format a p-value. One below 0.05 is never rounded up to 0.05."""
    return "<0.001" if p < 0.001 else "0.049" if 0.0495 <= p < 0.05 else f"{p:.3f}"


def p_clause(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p_text(p)}"


def estimate_texts(value: float | None, interval: tuple[float, float] | None, spec: str = ".1%") -> list[str]:
    """Format an estimate and its interval as two cells, which are dashes if it is undefined."""
    if value is None or interval is None:
        return ["-", "-"]
    return [f"{value:{spec}}", f"{interval[0]:{spec}} to {interval[1]:{spec}}"]


def group_noun(by: Sequence[str]) -> str:
    """The word for a group, given the fields that results are grouped by."""
    return "model" if list(by) == ["model"] else "group"
