"""Builds the document for `rubric compare`."""

from collections.abc import Iterator, Sequence

from rubric.analysis.comparison import Comparison
from rubric.analysis.statistics import ALPHA, MIN_TASKS
from rubric.analysis.taxonomy import count_outcomes, declares_buckets
from rubric.analysis.variants import ComparisonSet
from rubric.reports import data_warnings
from rubric.reports.document import ReportDocument, ReportFinding, sections
from rubric.reports.formatting import inflect, join_with_and, name_list, p_clause, quoted
from rubric.reports.sections import comparison as tables
from rubric.reports.sections.comparison import change_text, value_text
from rubric.reports.sections.validity import setting_differences_table
from rubric.support.display import plural

_TEST_NAMES = {"mcnemar_exact": "exact McNemar test", "permutation": "permutation test over tasks"}
_GRADING_TEXTS = {
    "rubric": "the rubric",
    "judge": "the judge",
    "engine": "the version of rubric",
    "task_facts": "the task facts",
    "votes": "the judge's votes",
}


def comparison_document(comparisons: Sequence[Comparison], comparison_set: ComparisonSet) -> ReportDocument:
    """Build the document: in full for one comparison, and as an overview table for several."""
    shared_warnings = [
        *data_warnings.retraction_warnings(comparison_set.datasets),
        *data_warnings.input_warnings(comparison_set.datasets),
    ]
    differences = {
        difference.field: difference for comparison in comparisons for difference in comparison.drift
    }
    mixed = {rubric.rubric: rubric for comparison in comparisons for rubric in comparison.mixed_rubrics}
    shared_warnings += data_warnings.setting_warnings(list(differences.values()), list(mixed.values()))
    if comparison_set.unmatched:
        shared_warnings.append(
            ReportFinding(
                "unmatched",
                "warning",
                f"Not compared, because some files lack them: {name_list(comparison_set.unmatched)}.",
            )
        )
    if len(comparisons) > 1:
        findings = [
            ReportFinding("verdict", "result", _verdict_text(comparison)) for comparison in comparisons
        ]
        findings += dict.fromkeys(warning for comparison in comparisons for warning in _warnings(comparison))
        summary = (
            f"{len(comparisons)} comparisons on {_metric_text(comparisons[0])}, "
            "with p-values adjusted for their number (Holm's method)."
        )
        parts = sections(("Comparisons", [tables.overview_table(comparisons)]))
        return ReportDocument("Rubric comparison", summary, [*findings, *shared_warnings], parts)
    [comparison] = comparisons
    if comparison.verdict == "not_comparable":
        findings = [ReportFinding("verdict", "result", _verdict_text(comparison))]
    else:
        findings = [
            ReportFinding("verdict", "result", f"{_verdict_text(comparison)} {_test_text(comparison)}"),
            *_power_findings(comparison),
        ]
    [(a, b)] = comparison_set.pairs
    has_buckets = declares_buckets(count_outcomes([*a.rows, *b.rows]))
    parts = sections(
        ("Figures", [tables.variants_table(comparison)]),
        (
            "What changed",
            [
                tables.buckets_table(comparison, "bucket" if has_buckets else "condition"),
                tables.flipped_checks_table(comparison),
                tables.tasks_table(comparison),
            ],
        ),
        (
            "Tasks and settings that differ",
            [
                tables.unpaired_table(comparison),
                setting_differences_table(comparison.drift, comparison.mixed_rubrics),
            ],
        ),
    )
    summary = (
        f"{quoted(comparison.b.label)} (B) against {quoted(comparison.a.label)} (A) "
        f"on {_metric_text(comparison)}, over {plural(comparison.paired_tasks, 'paired task')}."
    )
    return ReportDocument(
        "Rubric comparison", summary, [*findings, *_warnings(comparison), *shared_warnings], parts
    )


def gate_failures(comparisons: Sequence[Comparison], must_improve: bool) -> list[str]:
    """Return the reasons for `--fail-if` to fail. It also fails if errors could be hiding that B is worse."""
    failures = []
    for comparison in comparisons:
        a, b = quoted(comparison.a.label), quoted(comparison.b.label)
        if comparison.verdict == "not_comparable":
            failures.append(f"{b} and {a} were graded differently, and cannot be compared; run `rubric diff`")
        elif comparison.verdict == "worse":
            failures.append(f"{b} is worse than {a}")
        elif must_improve and comparison.verdict != "better":
            failures.append(f"{b} is not significantly better than {a}")
        elif comparison.could_be_worse:
            failures.append(
                f"{b} could be worse than {a}, depending on episodes with errors or missing values"
            )
    return failures


def _metric_text(comparison: Comparison) -> str:
    if comparison.measure == "pass_rate":
        return "pass rate"
    return quoted(comparison.measure) + ("" if comparison.higher_is_better else ", where lower is better")


def _verdict_text(comparison: Comparison) -> str:
    a, b = quoted(comparison.a.label), quoted(comparison.b.label)
    values = (
        f"{value_text(comparison, comparison.b.mean)} against {value_text(comparison, comparison.a.mean)}"
    )
    if comparison.verdict == "indistinguishable_from_noise":
        return f"The difference between {b} and {a} is not statistically significant: {values}."
    if comparison.verdict == "not_comparable":
        return f"{b} and {a} cannot be compared, since the grading changed: {values}."
    return f"{b} is {comparison.verdict} than {a}: {values}."


def _test_text(comparison: Comparison) -> str:
    interval = (
        f"95% interval {' to '.join(change_text(comparison, end) for end in comparison.ci)}; "
        if comparison.ci
        else ""
    )
    return (
        f"The change is {change_text(comparison, comparison.difference)}"
        f"{' points' if comparison.is_rate else ''} "
        f"({interval}{p_clause(comparison.p_value)}, {_TEST_NAMES[comparison.test]})."
    )


def _power_findings(comparison: Comparison) -> Iterator[ReportFinding]:
    """Findings on statistical power: a ceiling effect, too few tasks, or the minimum detectable effect."""
    if comparison.ceiling:
        end, remedy = ("maximum", "harder") if comparison.saturated_at == "top" else ("minimum", "easier")
        message = (
            f"Both sides are so close to the {end} that no difference could have been significant. "
            f"This does not show that they are equally good. Try {remedy} tasks."
        )
        yield ReportFinding("ceiling", "warning", message)
    if comparison.clusters < MIN_TASKS:
        unit = "task" if comparison.clusters == comparison.paired_tasks else "cluster"
        message = (
            f"With only {plural(comparison.clusters, unit)}, no difference can be statistically significant, "
            f"however many trials you run. That needs at least {MIN_TASKS} {unit}s."
        )
        yield ReportFinding("few_tasks", "warning", message)
    elif comparison.detectable_effect is not None and not comparison.ceiling:
        size = change_text(comparison, comparison.detectable_effect).lstrip("+") + (
            " points" if comparison.is_rate else ""
        )
        message = f"The smallest change that this comparison can reliably detect (80% power) is about {size}."
        yield ReportFinding("detectable_effect", "result", message)


def _shared_transcripts_warning(comparison: Comparison) -> Iterator[ReportFinding]:
    shared = comparison.shared_transcripts
    if not shared or not (shared.regraded or (shared.same_run and (shared.moved or shared.changed))):
        return
    message = (
        f"{quoted(comparison.a.label)} and {quoted(comparison.b.label)} have the same transcript in "
        f"{shared.identical:,} of {plural(shared.paired, 'paired episode')}, "
        f"and {shared.moved:,} of those got a different result."
    )
    if shared.changed:
        message += f" What changed is {join_with_and([_GRADING_TEXTS[change] for change in shared.changed])}."
    yield ReportFinding(
        "same_transcripts", "warning", f"{message} To see why a result changed, run `rubric diff`."
    )


def _warnings(comparison: Comparison) -> Iterator[ReportFinding]:
    yield from _shared_transcripts_warning(comparison)
    in_doubt = [(variant.in_doubt + variant.lost, variant.label) for variant in (comparison.a, comparison.b)]
    if any(count for count, _ in in_doubt):
        counts = " and ".join(
            f"{plural(count, 'episode')} of {quoted(name)}" for count, name in in_doubt if count
        )
        low, high = (change_text(comparison, end) for end in comparison.difference_bounds)
        message = (
            f"Errors or missing values affect {counts}, so the change could be anywhere from {low} to {high}."
        )
        if comparison.p_holm < ALPHA and comparison.verdict != "not_comparable":
            outcome = (
                "is significant even"
                if comparison.p_worst_case < ALPHA
                else "is significant as graded, but not"
            )
            message += f" The difference {outcome} in the worst case ({p_clause(comparison.p_worst_case)})."
        yield ReportFinding("errors", "warning", message)
    for key, variant in [("a", comparison.a), ("b", comparison.b)]:
        if tasks := comparison.unpaired[key]:
            message = (
                f"{plural(len(tasks), 'unpaired task')} {inflect(len(tasks), 'is', 'are')} only in "
                f"{quoted(variant.label)}, and left out: {name_list(tasks)}."
            )
            yield ReportFinding("unpaired", "warning", message)
        if len(variant.models) > 1 and comparison.a.models != comparison.b.models:
            yield ReportFinding(
                "pooled",
                "warning",
                f"{quoted(variant.label)} combines several models: {name_list(variant.models)}.",
            )
