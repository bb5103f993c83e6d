"""Whatever valid results hold, every format is written and the counts add up."""

import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from rubric.support.errors import RubricError
from tests.analysis.builders import check, compare, report, result, unreadable

statuses = st.sampled_from(["pass", "fail", "error"])
values = st.sampled_from(
    [None, "", "low", "high", "²", 0, 1.5, True, float("nan"), 10**400, [], ["a", {}], {"a": 1}]
)
facts = st.dictionaries(st.sampled_from(["effort", "cost", "", "a.b"]), values, max_size=3)
checks = st.builds(
    check,
    st.sampled_from(["a", "b", ""]),
    statuses,
    role=st.sampled_from(["required", "scored", "diagnostic"]),
    hidden=st.booleans(),
    bucket=st.sampled_from([None, "x"]),
    weight=st.sampled_from([1, 0, -1]),
    semantic=st.booleans(),
)
readable = st.builds(
    lambda row, task: row | {"task": task},
    st.builds(
        result,
        st.sampled_from(["t1", "t2", ""]),
        statuses,
        st.sampled_from(["m1", "m2", "runs", ""]),
        meta=facts,
        checks=st.lists(checks, max_size=3),
        error=st.sampled_from([None, None, "died"]),
    ),
    facts,
)
results = st.lists(
    readable | readable | st.builds(unreadable, st.sampled_from(["runs", "x"])), min_size=1, max_size=8
)


@settings(max_examples=15)
@given(results, st.sampled_from([[], ["--by", "model,task_id"], ["--by", "effort", "--slice", "cost"]]))
def test_report(rows, flags):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        try:
            found = report(folder, rows, "--json", "--html", folder / "page.html", *flags).json
        except RubricError as error:
            assert "no result has a field" in error.message
            return
        assert sum(summary["episodes"] for summary in found["ladder"]) == len(rows)
        assert sum(summary["passed"] for summary in found["ladder"]) == sum(
            row["status"] == "pass" for row in rows
        )
        assert all(
            summary["bounds"][0] <= summary["pass_rate"] <= summary["bounds"][1]
            for summary in found["ladder"]
        )
        for form in ([], ["--markdown", "--all"], ["--csv"]):
            assert report(folder, rows, *flags, *form).out


@settings(max_examples=25)
@given(results, results, st.sampled_from([[], ["--metric", "cost"], ["--metric", "score"], ["--check", "a"]]))
def test_compare(a, b, flags):
    with tempfile.TemporaryDirectory() as scratch:
        try:
            found = compare(Path(scratch), a, b, "--json", *flags).json
        except RubricError as error:
            assert any(words in error.message for words in ("no result", "no task in common", "no numbers"))
            return
        assert found["verdict"] == "indistinguishable_from_noise"
        assert (
            found["difference_bounds"][0] - 1e-9
            <= found["difference"]
            <= found["difference_bounds"][1] + 1e-9
        )
        for form in ([], ["--markdown"], ["--csv"]):
            assert compare(Path(scratch), a, b, *flags, *form).out
