"""Runs `rubric explain`: prints one episode, or those that did not pass."""

import sys

from rubric.commands.console import print_stderr, print_stdout
from rubric.results.explaining import explain, explain_briefly
from rubric.results.outcomes import COUNT_FIELDS
from rubric.results.selection import ResultSelection
from rubric.support import jsontext
from rubric.support.display import one_line, plural

_MAX_CHECKS_LISTED = 5


def explain_episode(
    selection: ResultSelection, wanted: str, in_full: bool, limit: int | None, as_json: bool
) -> None:
    found = selection.with_id(wanted)
    if len(found) > 1:
        shown = f"; showing the first {limit:,}" if limit and limit < len(found) else ""
        print_stderr(f"warning: {plural(len(found), 'result')} have this id{shown}")
    if as_json and found[0].id != wanted:
        print_stderr(f"note: showing episode `{one_line(found[0].id, 200)}`")
    for result in found[:limit]:
        if as_json:
            print_stdout(jsontext.pretty(result.to_dict()))
        else:
            print_stdout(
                explain(result, in_full or bool(selection.checks.globs), selection.narrowed(result)) + "\n"
            )


def explain_failures(selection: ResultSelection, in_full: bool, limit: int | None, as_json: bool) -> None:
    """Print episodes as they are read. Those past the limit are only counted."""
    count = 0
    for count, result in enumerate(selection.not_passed(), 1):
        if limit is not None and count > limit:
            continue
        if as_json:
            print_stdout(jsontext.pretty(result.to_dict(), indent=None))
        elif in_full:
            print_stdout(explain(result, True, selection.narrowed(result)) + "\n")
        else:
            print_stdout(explain_briefly(result, selection.narrowed(result)) + "\n")
        sys.stdout.flush()
    (print_stderr if as_json else print_stdout)("\n".join(_closing_lines(selection, count, limit)))


def _closing_lines(selection: ResultSelection, count: int, limit: int | None) -> list[str]:
    lines = [_count_line(selection, count)]
    if limit is not None and count > limit:
        lines[0] += f"; showing the first {limit:,}"
        if len(selection.failing_checks) > 1:
            common = selection.failing_checks.most_common(_MAX_CHECKS_LISTED)
            lines += [f'  = {times:,} of them did not pass "{one_line(name)}"' for name, times in common]
        lines.append(
            "  = help: show more with `--limit N` (0 for no limit), or narrow with `--check` or `--model`"
        )
    if selection.passed_with_errors:
        episodes = plural(selection.passed_with_errors, "episode")
        lines.append(
            f"  = note: {episodes} passed with a check in error; `--check '*'` shows every such check"
        )
    return lines


def _count_line(selection: ResultSelection, count: int) -> str:
    outcomes = selection.outcomes
    total = plural(outcomes.total(), "episode")
    if selection.checks.globs:
        names = " or ".join(f"`{one_line(glob)}`" for glob in selection.checks.globs)
        if not count:
            return f"nothing to explain: {names} passed wherever it applied ({total})"
        return f"{names} did not pass in {count:,} of the {total} that it applied to"
    if not count:
        return f"nothing to explain: {outcomes.total():,} of {total} passed"
    kinds = ", ".join(
        f"{outcomes[each]:,} {each}" for each in COUNT_FIELDS if each != "pass" and outcomes[each]
    )
    return f"{count:,} of {total} did not pass ({kinds})"
