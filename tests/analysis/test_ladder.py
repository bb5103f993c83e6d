import pytest

from rubric.support.errors import RubricError
from tests.analysis.builders import check, codes, report, report_json, result, run, run_of, unreadable
from tests.helpers import write_jsonl


def ladder(folder, results, *flags):
    return {summary["model"]: summary for summary in report_json(folder, results, *flags)["ladder"]}


def test_the_fixed_keys_best_first(tmp_path):
    weak = [result(task, task == 0, "weak", trial) for task in range(2) for trial in range(2)]
    strong = [result(task, task + trial < 2, "strong", trial) for task in range(2) for trial in range(2)]
    first, second = report_json(tmp_path, weak + strong)["ladder"]
    assert (first["model"], second["model"]) == ("strong", "weak")
    assert (first["episodes"], first["passed"], first["pass_rate"], first["mean_score"]) == (4, 3, 0.75, 0.75)
    assert (first["pass_hat_k"], first["pass_at_k"]) == ([0.75, 0.5], [0.75, 1.0])
    assert first["ci"][0] < 0.75 < first["ci"][1]


def test_k_stops_at_the_fewest_trials(tmp_path):
    results = [result("a", trial=n) for n in range(4)] + [result("b", n == 0, trial=n) for n in range(2)]
    assert ladder(tmp_path, results)["m1"]["pass_hat_k"] == [0.75, 0.5]


def test_failure_modes_are_counted(tmp_path):
    two = [check("a", "fail"), check("b", "fail")]
    results = [
        result(
            1, "fail", score=0.5, checks=[check("a"), check("b", "fail"), check("c", "fail", role="scored")]
        ),
        result(2, "fail", checks=two, stop_reason="step_cap", tool_calls={"look": 30}),
        result(3, "fail", checks=two, empty=True),
        result(4, "fail", checks=[check("a", "error"), check("b", "fail")], tool_calls={"look": 9, "act": 1}),
        result(5, "pass", checks=[check("a"), check("b")], tool_calls={"bash": 12}),
    ]
    summary = ladder(tmp_path, results)["m1"]
    assert [summary[key] for key in ("near_misses", "zero_scores", "step_caps", "loops", "empty")] == [
        1,
        2,
        1,
        1,
        1,
    ]
    assert summary["check_rate"] == 0.3


def test_errors_and_crashed_runs_are_counted_and_give_bounds(tmp_path):
    results = [
        *run_of("m1", [True] * 6 + [False, "error"]),
        result("x", "fail", error="HTTP 500"),
        unreadable(),
    ]
    summary = ladder(tmp_path, results)["m1"]
    assert (summary["episodes"], summary["errors"], summary["pass_rate"], summary["bounds"]) == (
        10,
        2,
        0.6,
        [0.6, 0.9],
    )
    assert summary["pass_hat_k"] == pytest.approx([0.6])
    assert "from 60.0% to 90.0%" in report(tmp_path, results).words


def test_a_row_that_could_be_either_models_widens_both(tmp_path):
    elsewhere = [row | {"source": f"other.jsonl:{n}"} for n, row in enumerate(run_of("c", [True] * 4))]
    results = [*run_of("a", [True] * 4), *run_of("b", [True, False] * 2), unreadable(), *elsewhere]
    found = report_json(tmp_path, results)
    steps = {summary["model"]: summary for summary in found["ladder"]}
    assert (steps["a"]["bounds"], steps["b"]["bounds"], steps["c"]["bounds"]) == (
        [0.8, 1],
        [0.4, 0.6],
        [1, 1],
    )
    assert (found["episodes"], found["ladder"][-1]["band"]) == (13, None)
    assert found["tasks"]["unsolved"] == []


def test_a_dump_that_is_all_unreadable_is_not_charged_to_another_model(tmp_path):
    steps = ladder(tmp_path, [*run_of("a", [True] * 3), unreadable("broken")])
    assert (steps["a"]["episodes"], steps["a"]["bounds"]) == (3, [0.75, 1])


def test_a_filter_does_not_hide_unreadable_rows(tmp_path):
    results = [
        *run_of("m1", [True] * 3, meta={"arm": "x"}),
        *run_of("m1", [True], meta={"arm": "y"}),
        unreadable(),
    ]
    assert ladder(tmp_path, results, "--where", "meta.arm=x")["m1"]["bounds"] == [0.75, 1]
    assert ladder(tmp_path, results, "--by", "meta.arm")["y"]["bounds"] == [0.5, 1]


def test_an_unreadable_row_that_names_its_model_and_task_counts_there(tmp_path):
    results = [*run_of("a", [True]), *run_of("b", [True]), unreadable(model="b", task_id="t0")]
    steps = ladder(tmp_path, results)
    assert (steps["a"]["bounds"], steps["b"]["pass_hat_k"]) == ([1, 1], [0.5, 0])


def test_nothing_but_unreadable_rows(tmp_path):
    assert "passes 0 to 2 of 2 episodes" in report(tmp_path, [unreadable(), unreadable()]).words


def test_a_band_joins_models_that_both_overlap_a_third(tmp_path):
    passes = {"a": 40, "b": 36, "c": 32, "d": 5}
    results = [
        row for model, count in passes.items() for row in run_of(model, [n < count for n in range(40)])
    ]
    found = report_json(tmp_path, results)
    assert [summary["band"] for summary in found["ladder"]] == [1, 1, 1, 2]
    test = next(d for d in found["head_to_head"] if (d["model"], d["against"]) == ("a", "c"))
    assert (test["wins"], test["losses"], test["ties"], test["separated"]) == (8, 0, 32, True)


def test_errors_cannot_separate_models(tmp_path):
    steps = ladder(tmp_path, run_of("a", [True] * 20) + run_of("b", ["error"] * 20))
    assert steps["a"]["band"] == steps["b"]["band"]


def test_groups_with_no_task_in_common_are_told_apart_by_their_intervals(tmp_path):
    results = [result(n, n < 30, meta={"domain": "easy" if n < 30 else "hard"}) for n in range(60)]
    assert [summary["band"] for summary in ladder(tmp_path, results, "--by", "domain").values()] == [1, 2]


def test_models_that_ran_different_tasks_are_pointed_out(tmp_path):
    assert "uneven_tasks" in codes(report_json(tmp_path, run_of("a", [True] * 9) + run_of("b", [True] * 7)))
    assert "uneven_tasks" not in codes(
        report_json(tmp_path, run_of("a", [True] * 7) + run_of("b", [True] * 7))
    )


def test_clusters_widen_the_interval(tmp_path):
    results = [result(n, n < 20) | {"task": {"family": n // 10}} for n in range(40)]
    by_task, by_family = (
        ladder(tmp_path, results, *flags)["m1"]["ci"] for flags in ([], ["--cluster", "family"])
    )
    assert by_family[0] < by_task[0] - 0.1


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("meta.n=1", 1),
        ("meta.n=1.0,2", 2),
        ("n>=2", 2),
        ("n!=2", 3),
        ("task_id=t*", 4),
        ("task.tags=odd", 2),
        ("meta.deep.on=true", 1),
        ("model=m[1]", 4),
    ],
)
def test_filters(tmp_path, where, kept):
    results = [
        result(f"t{n}", model="m[1]", meta={"n": n, "deep": {"on": n == 0}})
        | {"task": {"tags": ["odd"] * (n % 2)}}
        for n in range(4)
    ]
    assert report_json(tmp_path, results, "--where", where)["episodes"] == kept


def test_grouping_by_several_fields(tmp_path):
    results = [result(model="a", meta={"effort": "low"}), result(model="a", status=False)]
    steps = ladder(tmp_path, results, "--by", "model,meta.effort")
    assert list(steps) == ["a / low", "a / (not set)"]
    assert steps["a / low"]["group"] == {"model": "a", "meta.effort": "low"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--by", "meta.efort"], "did you mean `meta.effort`"),
        (["--by", "task.effort"], "did you mean `meta.effort`"),
        (["--slice", "tags"], "no result has a field `tags`"),
        (["--where", "effort"], "cannot read the filter"),
        (["--where", "effort=lwo"], "did you mean `low`"),
        (["--where", "effort>low"], "needs a number"),
        (["--cluster", "effort"], "more than one `effort`"),
        (["--table", "lader"], "did you mean `ladder`"),
        (["--csv", "out.csv"], "write `> out.csv`"),
        (["--json", "--csv"], "cannot be used together"),
    ],
)
def test_bad_flags(tmp_path, flags, message):
    with pytest.raises(RubricError, match=message):
        report(tmp_path, [result(meta={"effort": level}) for level in ("low", "high")], *flags)


def test_results_given_twice_count_once(tmp_path):
    results = run_of("m1", [True, False])
    path = write_jsonl(tmp_path / "once.jsonl", results)
    for found in (run("report", path, path, "--json").json, report_json(tmp_path, results * 2)):
        assert (found["episodes"], found["duplicates"]) == (2, 2)
        assert "duplicates" in codes(found)


def test_two_runs_that_agree_in_part_are_kept_whole(tmp_path):
    first = run_of("m1", [True, True, False])
    second = [first[0], first[1] | {"status": "fail"}, first[2]]
    found = report_json(tmp_path, first + second)
    assert (found["episodes"], found["ladder"][0]["passed"]) == (6, 3)
    assert "possible_duplicates" in codes(found)


def test_an_empty_file_is_refused(tmp_path):
    with pytest.raises(RubricError, match="contains no results"):
        report(tmp_path, [])
