"""Turning verdicts into errors can withdraw what a report says of the models, and can never add to it."""

import random
import re
from collections import Counter

import msgspec
import pytest

from rubric.analysis import ranking
from rubric.analysis.bounds import certainly_highest, spearman_bounds
from rubric.analysis.report import build_report
from rubric.analysis.statistics import ALPHA, spearman
from rubric.model.result import CheckRecord, ThresholdRecord
from rubric.reports.findings import build_findings
from rubric.results.thresholds import decide
from rubric.scoring.verdict import episode_verdict
from tests.analysis.builders import dataset_of, result

CHECKS = {
    "skill": {"role": "required", "bucket": "skill", "semantic": True},
    "luck": {"role": "required", "bucket": "luck"},
    "ban": {"role": "required", "bucket": "ban", "hidden": True},
    "style": {"role": "scored", "bucket": "style", "weight": 3},
    "waste": {"role": "scored", "bucket": "style", "weight": -1},
}


def random_run(rng):
    """Episodes as their keys and their checks' statuses. Models differ little or much, and so do tasks."""
    tasks, levels = rng.choice([3, 12, 18]), rng.choice([["low"], ["low", "high"]])
    hardness = [rng.choice([0, 0, 0, 0, 0.1, 1]) for _ in range(tasks)]
    usual = {name: rng.choice([0, 0, 0.05, 0.3]) for name in CHECKS}
    effort, by_score, uneven = rng.choice([0, 0.8]), rng.random() < 0.4, rng.random() < 0.25
    episodes = []
    for model in "abc"[: rng.choice([1, 2, 3, 3])]:
        weakness = rng.choice([0, 0, 0.1, 0.9, 1])
        for task in (task for task in range(tasks) if not uneven or rng.random() < 0.7):
            for trial, level in enumerate(levels):
                odds = usual | {"skill": weakness, "luck": hardness[task]}
                odds["ban"] += effort * (level == "low" and len(levels) > 1)
                empty = rng.random() < 0.01
                statuses = {name: "fail" if empty or rng.random() < odds[name] else "pass" for name in CHECKS}
                keys = {"model": model, "trial": trial, "meta": {"effort": level}, "empty": empty}
                episodes.append((task, keys, by_score, statuses))
    return episodes


def with_errors(rng, episodes):
    """Errors fall anywhere, or on one model, one check, one task or one kind of verdict."""
    rate = rng.choice([0.01, 0.1, 0.5, 1])
    model, name, task, status = (
        rng.choice([None, rng.choice(options)])
        for options in ("abc", list(CHECKS), range(3), ["pass", "fail"])
    )

    def is_lost(own_task, keys, own_name, own_status):
        pairs = ((model, keys["model"]), (name, own_name), (task, own_task), (status, own_status))
        return all(wanted in (None, own) for wanted, own in pairs) and rng.random() < rate

    return [
        (own, keys, by_score, {n: "error" if is_lost(own, keys, n, s) else s for n, s in statuses.items()})
        for own, keys, by_score, statuses in episodes
    ]


def graded(task, keys, by_score, statuses):
    """A result with the status and the score that the engine gives these checks."""
    checks = [CheckRecord(rubric="r", name=n, status=status, **CHECKS[n]) for n, status in statuses.items()]
    checks[0].code = "no_evidence" if statuses["skill"] == "fail" and task % 2 else None
    checks[-1].charged = statuses["waste"] != "fail" or keys["empty"]
    thresholds = [ThresholdRecord(rubric="r", minimum=0.6, status="error")] * by_score
    for each in thresholds:
        each.score, each.status, each.code, each.reason = decide(each, checks)
    verdict = episode_verdict(checks, checks[:3], thresholds, None)
    records = msgspec.to_builtins({"checks": checks, "thresholds": thresholds})
    scores = {"score": max(0, verdict.raw_score), "code": verdict.code}
    return result(f"t{task}", verdict.status, **keys, **records, **scores) | {"task": {"kind": task % 3}}


def claims(episodes):
    """All that the report asserts of models, buckets, checks, tasks, slices and trends."""
    dataset = dataset_of(graded(*episode) for episode in episodes)
    report = build_report(dataset, slices=["task.kind"])
    found = set(table_claims(report))
    for finding in build_findings(report, dataset):
        if finding.level == "result":
            found.add(("finding", finding.code))
            found.update(sentence_claims(finding))
    return found


def sentence_claims(finding):
    """A superlative is a claim about its subject: another check that "fails most" is a new finding."""
    code, text = finding.code, finding.message
    if code in ("ladder", "score_ladder"):
        for pattern in (r"(`\w+`) leads", r"(`\w+`) (?:leads|is highest)", r"(`\w+`) is significantly worse"):
            yield from ((code, pattern, name) for name in re.findall(pattern, text))
        for tied in re.findall(r"(`.*`) share the highest", text):
            yield code, "tie", frozenset(re.findall(r"`\w+`", tied))
    # A long list names only its first few. The tables' claims cover it whole.
    elif code != "unsolved":
        yield from ((code, name) for name in re.findall(r"`[^`]+`", text))


def table_claims(report):
    for name, ladder in (("pass rate", report.ladder), ("score", report.score_ladder)):
        yield from (("band", name, a.model, b.model) for a in ladder for b in ladder if a.band < b.band)
    yield from (("beats by score", s.model, other) for s in report.score_ladder for other in s.beats)
    for test in report.head_to_head:
        yield from [("separated", test.model, test.against)] * test.separated
        yield from at_least(test.wins, "wins", test.model, test.against)
        yield from at_least(test.losses, "wins", test.against, test.model)
        yield from at_least(test.ties, "ties", frozenset([test.model, test.against]))
    for summary in report.ladder:
        for key in ("near_misses", "below_threshold", "zero_scores", "empty"):
            yield from at_least(getattr(summary, key), key, summary.model)
        yield from at_least(report.tasks.unsolved_by_model[summary.model], "never passed", summary.model)
    for bucket in report.taxonomy.buckets:
        yield from [("reading", bucket.bucket, bucket.role, bucket.reading)] * (bucket.reading != "undecided")
    for check in report.checks:
        yield from at_least(round(check.overall.failure_rate * check.overall.checks), "fails", check.name)
    yield from (("unsolved", task) for task in report.tasks.unsolved)
    yield from (
        ("fails most", task.task_id, task.fails_most) for task in report.tasks.table if task.fails_most
    )
    yield from (("gap", gap.model, gap.gap > 0) for gap in report.tasks.gaps)
    for part in report.slices:
        yield from at_least(part.models_below, "below baseline", part.name)
    for bucket in (bucket for trend in report.trends for bucket in trend.buckets):
        yield from [("trend", bucket.bucket, bucket.role, bucket.direction)] * (
            bucket.direction != "undecided"
        )
        yield from [("significant trend", bucket.bucket, bucket.role)] * (bucket.p_holm < ALPHA)
    yield from (("hidden only", episode.id) for group in report.visibility for episode in group.hidden_only)


def at_least(count, *subject):
    return ((*subject, number) for number in range(count))


def check_runs(seeds):
    """Return the kinds of claim that errors withdrew."""
    withdrawn = Counter()
    for seed in seeds:
        rng = random.Random(seed)
        episodes = random_run(rng)
        before = claims(episodes)
        for _ in range(3):
            episodes = with_errors(rng, episodes)
            after = claims(episodes)
            assert not after - before, f"seed {seed}"
            withdrawn.update(
                claim[-1] if claim[0] in ("finding", "reading") else claim[0] for claim in before - after
            )
            before = after
    return set(withdrawn)


def test_errors_never_create_a_finding():
    assert check_runs(range(70)) >= {
        *("ladder", "score_ladder", "band", "separated", "beats by score", "buckets", "commonest_failure"),
        *(
            "separates_models",
            "measures_corpus",
            "never_fails",
            "could_be_noise",
            "unsolved",
            "slice",
            "trend",
        ),
        *("unjudged", "reliability", "below_threshold", "hidden_only", "fails most", "gap"),
    }


def test_nor_on_a_ladder_too_long_for_paired_tests(monkeypatch):
    monkeypatch.setattr(ranking, "MAX_PAIRWISE_GROUPS", 1)
    assert "band" in check_runs(range(100, 115))


def test_the_bounds_of_rho_hold_every_reading_and_meet_without_errors():
    rng = random.Random(0)
    for _ in range(300):
        size = rng.randint(3, 7)
        first, second = ([rng.randint(0, 5) for _ in range(size)] for _ in range(2))
        rho = spearman(first, second) or 0
        exact = ([(value, value) for value in values] for values in (first, second))
        assert spearman_bounds(*exact) == pytest.approx((rho, rho))
        low, high = spearman_bounds(
            *(
                [(v - (rng.random() < 0.2), v + (rng.random() < 0.2)) for v in values]
                for values in (first, second)
            )
        )
        assert low - 1e-9 <= rho <= high + 1e-9


@pytest.mark.parametrize(
    ("b", "highest"), [((1, 3), ["a"]), ((4, 4), ["a", "b"]), ((3, 4), []), ((4, 5), []), ((5, 9), ["b"])]
)
def test_a_superlative_needs_a_certain_lead_or_an_exact_tie(b, highest):
    assert certainly_highest({"a": (4, 4), "b": b}) == highest
