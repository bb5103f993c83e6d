import pytest
from scipy import stats

from rubric.support.errors import RubricError
from tests.analysis.builders import check, codes, compare, result, run, run_of, unreadable
from tests.helpers import write_jsonl

NOISE = "indistinguishable_from_noise"


def first(count, model="m1", tasks=30, **keys):
    return run_of(model, [n < count for n in range(tasks)], **keys)


def test_better_and_worse_by_mcnemar(tmp_path):
    a, b = run_of("m1", [True] * 2 + [False] * 28), run_of("m1", [False] * 2 + [True] * 14 + [False] * 14)
    found = compare(tmp_path, a, b, "--json").json
    assert (found["verdict"], found["ceiling"], found["test"]) == ("better", False, "mcnemar_exact")
    assert (found["difference"], found["p_value"]) == pytest.approx((0.4, stats.binomtest(2, 16).pvalue))
    assert 0 < found["ci"][0] < 0.4 < found["ci"][1]
    assert [(c["name"], c["fixed"], c["broken"]) for c in found["flipped_checks"]] == [("does it", 14, 2)]
    assert found["buckets"][0]["difference"] == pytest.approx(-0.4)
    assert compare(tmp_path, b, a, "--json").json["verdict"] == "worse"


@pytest.mark.parametrize("tasks", [1, 5])
def test_five_of_five_against_five_of_five_is_a_ceiling(tmp_path, tasks):
    arm = [result(n % tasks, trial=n) for n in range(5)]
    found = compare(tmp_path, arm, arm, "--json").json
    assert (found["verdict"], found["ceiling"], found["detectable_effect"]) == (NOISE, True, None)
    assert found["ci"][0] < -0.3
    assert "no difference could have been significant" in compare(tmp_path, arm, arm).words


@pytest.mark.parametrize(
    ("a", "b", "end"), [(30, 29, "top"), (0, 0, "bottom"), (15, 15, None), (30, 26, None), (30, 0, None)]
)
def test_saturation(tmp_path, a, b, end):
    found = compare(tmp_path, first(a), first(b), "--json").json
    assert (found["saturated_at"], found["ceiling"]) == (end, end is not None)


def test_errors_are_not_a_floor(tmp_path):
    errors = run_of("m1", ["error"] * 10)
    assert not compare(tmp_path, errors, errors, "--json").json["ceiling"]


def test_many_trials_of_few_tasks_are_not_many_tasks(tmp_path):
    a, b = (
        [result(task, passed, trial=n) for task in range(3) for n in range(50)] for passed in (False, True)
    )
    found = compare(tmp_path, a, b, "--json").json
    assert (found["verdict"], found["test"], found["p_value"]) == (NOISE, "permutation", 0.25)
    assert "few_tasks" in codes(found)


def test_tasks_in_one_cluster_are_one_piece_of_evidence(tmp_path):
    a, b = ([row | {"task": {"family": n % 3}} for n, row in enumerate(first(count))] for count in (0, 21))
    found = compare(tmp_path, a, b, "--json", "--cluster", "family").json
    assert (found["verdict"], found["clusters"], found["difference"]) == (NOISE, 3, pytest.approx(0.7))


@pytest.mark.parametrize("keys", [{"status": "error"}, {"error": "HTTP 500"}])
def test_a_verdict_must_hold_in_the_worst_case_for_errors(tmp_path, keys):
    troubled = [row | keys if 10 <= n < 18 else row for n, row in enumerate(first(10))]
    for a, b in [(troubled, first(20)), (first(20), troubled)]:
        found = compare(tmp_path, a, b, "--json").json
        assert found["p_value"] < 0.05 < found["p_worst_case"]
        assert found["verdict"] == NOISE
    assert compare(tmp_path, troubled, first(30), "--json").json["verdict"] == "better"


def test_unreadable_rows_count_against_a_verdict(tmp_path):
    assert compare(tmp_path, first(10), first(17), "--json").json["verdict"] == "better"
    found = compare(tmp_path, first(10), [*first(17), *(unreadable() for _ in range(3))], "--json").json
    assert (found["verdict"], found["b"]["lost"], found["unpaired"]) == (NOISE, 3, {"a": [], "b": []})


def test_unpaired_tasks_are_listed_and_left_out(tmp_path):
    found = compare(tmp_path, [*first(5), result("old")], [*first(5), result("new")], "--json").json
    assert (found["unpaired"], found["paired_tasks"]) == ({"a": ["old"], "b": ["new"]}, 30)
    with pytest.raises(RubricError, match="no task in common"):
        compare(tmp_path, [result("old")], [result("new")])


def test_one_check(tmp_path):
    def side(status):
        return first(0, checks=[check("other", "fail"), check("cites a", status, template="cites {x}")])

    assert compare(tmp_path, side("fail"), side("pass"), "--json").json["verdict"] == NOISE
    for name in ("cites {x}", "cites a", "r/cites {x}"):
        assert (
            compare(tmp_path, side("fail"), side("pass"), "--json", "--check", name).json["verdict"]
            == "better"
        )
    assert (
        compare(tmp_path, side("error"), side("pass"), "--json", "--check", "cites a").json["verdict"]
        == NOISE
    )
    with pytest.raises(RubricError, match="did you mean `other`"):
        compare(tmp_path, side("fail"), side("pass"), "--check", "othr")


def priced(extra):
    return [result(n, meta={"cost": 1 + n / 7 + extra, "recall": n / 7 + extra}) for n in range(20)]


def test_a_metric_knows_which_way_is_better(tmp_path):
    def verdict(*flags):
        return compare(tmp_path, priced(0), priced(0.5), "--json", "--metric", *flags).json["verdict"]

    assert verdict("meta.cost") == verdict("meta.recall", "--lower-is-better") == "worse"
    assert verdict("meta.recall") == verdict("meta.cost", "--higher-is-better") == "better"
    found = compare(tmp_path, priced(0), priced(0.5), "--json", "--metric", "meta.cost").json
    assert (found["difference"], found["ceiling"]) == (pytest.approx(0.5), False)


def test_crashed_runs_do_not_count_as_a_cost_saving(tmp_path):
    died = [row | {"status": "error", "error": "crash"} for row in priced(-0.9)]
    assert compare(tmp_path, priced(0), died, "--json", "--metric", "meta.cost").json["verdict"] == NOISE


def test_tasks_that_lack_the_metric_are_listed(tmp_path):
    lacking = [*priced(0)[:19], result(19)]
    assert compare(tmp_path, priced(0), lacking, "--json", "--metric", "cost").json["unpaired"]["a"] == ["19"]


@pytest.fixture
def efforts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    levels = {"high": 25, "low": 10, "medium": 16}
    write_jsonl(
        tmp_path / "r.jsonl", [row for k, n in levels.items() for row in first(n, meta={"effort": k})]
    )


@pytest.mark.usefixtures("efforts")
@pytest.mark.parametrize(
    "words",
    [
        "low high --in r.jsonl --by meta.effort",
        "r.jsonl --by meta.effort low high",
        "r.jsonl low high --by effort",
        "r.jsonl --by meta.effort --where meta.effort!=medium",
    ],
)
def test_two_values_of_a_field(words):
    found = run("compare", *words.split(), "--json").json
    assert (found["a"]["label"], found["b"]["label"], found["verdict"]) == ("low", "high", "better")
    assert found["drift"] == []


@pytest.mark.usefixtures("efforts")
def test_many_comparisons_are_adjusted(tmp_path):
    medium, high = run("compare", "r.jsonl", "--by", "meta.effort", "--json").json["comparisons"]
    assert high["p_holm"] == pytest.approx(2 * high["p_value"])
    assert (medium["b"]["label"], medium["verdict"]) == ("medium", "better")
    both = compare(
        tmp_path, first(10, "x") + first(10, "y"), first(16, "x") + first(10, "y"), "--by", "model", "--json"
    )
    assert [(c["p_value"] < 0.05, c["verdict"]) for c in both.json["comparisons"]] == [
        (True, NOISE),
        (False, NOISE),
    ]
    assert "2 comparisons" in run("compare", "r.jsonl", "--by", "meta.effort").words


@pytest.mark.usefixtures("efforts")
@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("r.jsonl typo.jsonl", "cannot read `typo.jsonl`"),
        ("low high", "cannot read `low`"),
        ("r.jsonl", "only one `model`"),
        ("low hihg --in r.jsonl --by effort", "did you mean `high`"),
        ("low low --in r.jsonl --by effort", "given twice"),
        ("r.jsonl r.jsonl --metric effort", "contains no numbers"),
        ("r.jsonl r.jsonl --metric score --check x", "cannot be used together"),
    ],
)
def test_bad_arguments(words, message):
    with pytest.raises(RubricError, match=message):
        run("compare", *words.split())


@pytest.mark.parametrize(
    ("b", "exits"),
    [(first(28), (0, 0)), (first(15), (0, 1)), (first(2), (1, 1)), (run_of("m1", ["error"] * 30), (1, 1))],
)
def test_fail_if(tmp_path, b, exits):
    assert compare(tmp_path, first(15), b).code == 0
    assert (
        tuple(compare(tmp_path, first(15), b, "--fail-if", gate).code for gate in ("worse", "not-better"))
        == exits
    )


def test_dropping_a_weak_model_from_a_file_is_no_gain(tmp_path):
    both, one = first(20, "strong") + first(0, "weak"), first(20, "strong")
    for a, b in [(both, one), (one, both)]:
        found = compare(tmp_path, a, b, "--json").json
        assert (found["verdict"], found["difference"], found["a"]["models"]) == (NOISE, 0, ["strong"])
        assert "unmatched" in codes(found)


@pytest.mark.parametrize(("bucket", "by"), [(None, "condition"), ("tone", "bucket")])
def test_the_buckets_table_is_titled_by_what_it_lists(tmp_path, bucket, by):
    a, b = (
        [result(status=status, checks=[check(status=status, bucket=bucket)])] for status in ("fail", "pass")
    )
    words = compare(tmp_path, a, b).words
    assert f"By {by} {by} role" in words and f"number of {by}s" in words
