"""The audit of rubrics that are graded by `pass if`."""

import pytest

from tests.authoring.audit.helpers import audit, found, told
from tests.grading import call
from tests.scripted_server import ScriptedServer, vote

WEIGHED = """scored "acts" weight (task.acts): exists(calls)
scored "is brief" weight (task.brief): min(1, 50 / count(words(final.text)))
pass if score >= 0.6"""
USES_A = 'exists(calls where .name == "a")'


def tasks_of(report, code, key="findings"):
    return [task for finding in found(report, code, key) for task in finding["tasks"]]


def test_an_idle_agent_reaches_the_threshold_only_where_the_weights_let_it(tmp_path):
    rows = [told("Go.", "easy", {"acts": 2, "brief": 3}), told("Go.", "fair", {"acts": 3, "brief": 2})]
    report = audit(tmp_path, WEIGHED, rows)
    [finding] = report["findings"]
    assert (finding["code"], finding["tasks"]) == ("idle_passes", ["easy"])
    assert '`pass if score >= 0.6`, with a score of 0.6 from "is brief"' in finding["evidence"][0]
    assert found(report, "all", "not_checked") == []


def test_an_idle_agent_has_to_meet_the_required_checks_and_the_threshold(tmp_path):
    rows = [told("Go.")]
    for rubric in (
        'required "acts": exists(calls) scored "talks" weight 9: exists(replies) pass if score >= 0.5',
        'required "talks": exists(replies) scored "acts" weight 9: exists(calls) pass if score >= 0.5',
    ):
        assert found(audit(tmp_path, rubric, rows), "idle_passes") == []


@pytest.mark.parametrize(
    ("weight", "passes", "is_open"), [(9, False, False), (1, False, True), (-9, True, False)]
)
def test_a_missing_vote_matters_only_if_it_could_decide_the_idle_score(tmp_path, weight, passes, is_open):
    other = "not exists(calls)" if weight < 0 else "exists(calls)"
    rubric = f"""scored "judged": field_semantic_score(final.text, "Is kind.")
        scored "other" weight {abs(weight)}: {other} pass if score >= 0.5"""
    report = audit(tmp_path, rubric, [told("Go.")])
    assert bool(found(report, "idle_passes")) is passes
    assert bool(found(report, "idle_passes", "not_checked")) is is_open


def test_the_judge_is_not_asked_about_an_idle_agent_that_cannot_reach_the_threshold(tmp_path):
    rubric = """scored "kind": field_semantic_match(final.text, "Is kind.")
        scored "acts" weight 9: exists(calls) pass if score >= 0.5"""
    asked = []
    with ScriptedServer(lambda request: asked.append(str(request)) or vote("pass")) as server:
        audit(tmp_path, rubric, [told("Go.")], judge=server.flags)
    assert asked and not any("cannot help" in request for request in asked)


@pytest.mark.parametrize(
    ("checks", "rule", "why"),
    [
        (f'scored "a": {USES_A}', "> 1", "is not above 1"),
        (f'scored "a": {USES_A} scored "b": not {USES_A}', ">= 0.6", 'points are lost on either "a" or "b"'),
        (f'scored "a" weight 2: {USES_A} scored "b": not {USES_A}', ">= 0.6", None),
        (
            f'required "r": not {USES_A} scored "a": {USES_A}',
            ">= 0.6",
            'meeting a required check loses points on "a"',
        ),
        (
            f'scored "a": {USES_A} scored "p" weight (task.p): exists(calls)',
            ">= 0.6",
            "points are lost on either",
        ),
        (f'scored "a": {USES_A} scored "b": count(calls) < 0', ">= 0.6", '"b" can never pass'),
        (f'scored "a": {USES_A} scored "b": task.p + 1.1', ">= 0.6", '"b" is always 0.1'),
        ('scored "a": episode.state.v scored "b": episode.state.v < 1', ">= 0.9", None),
        (f'scored "a": {USES_A} diagnostic "b": count(calls) < 0', ">= 1", None),
    ],
)
def test_a_threshold_that_no_score_can_meet(tmp_path, checks, rule, why):
    report = audit(tmp_path, f"{checks}\npass if score {rule}", [told("Go.", "t", {"p": -1})])
    findings = found(report, "contradiction")
    assert [why in finding["evidence"][0] for finding in findings] == [True] * bool(why)
    assert all(finding["at"].endswith("test.rubric:3") for finding in findings)


def test_a_threshold_whose_facts_are_missing_is_not_checked(tmp_path):
    for rows in ([], [told("Go.", "t", {"acts": 1})]):
        report = audit(tmp_path, WEIGHED, rows)
        assert found(report, "contradiction") == found(report, "idle_passes") == []
        assert found(report, "contradiction", "not_checked") and found(report, "idle_passes", "not_checked")


def test_a_threshold_that_no_episode_meets_and_one_that_all_do(tmp_path):
    rubric = f'scored "a": {USES_A} scored "b" weight 2: count(calls) >= 2\npass if score >= 0.7'
    rows = [told("Go.", "hard", {}, call("a"))] * 6 + [told("Go.", "easy", {}, call("a"), call("a"))] * 6
    rows += [told("Go.", "rare", {}, call("a"))] + [told("Go.", "crashed", {}, error="boom")] * 6
    report = audit(tmp_path, rubric, rows)
    [finding] = found(report, "never_passes")
    assert (finding["tasks"], finding["at"][-2:]) == (["hard"], ":3")
    assert finding["evidence"][0].endswith('at best the score, 0.333, is under 0.7; never earned: "b"')
    assert tasks_of(report, "never_passes", "not_checked") == ["rare"]
    assert tasks_of(report, "ceiling") == ["easy"]
    waived = audit(tmp_path, rubric + ' waive never_passes for "hard" because "it is hard"', rows)
    assert (found(waived, "never_passes"), tasks_of(waived, "never_passes", "waived")) == ([], ["hard"])


def test_a_threshold_that_the_judge_left_open_is_no_try(tmp_path):
    rubric = 'scored "a": field_semantic_score(final.text, "Is kind.") pass if score >= 0.5'
    assert found(audit(tmp_path, rubric, [told("Go.")] * 6), "never_passes") == []


def test_a_threshold_that_is_out_of_range_is_never_met(tmp_path):
    rubric = 'scored "a": exists(replies) pass if score >= task.percent'
    [finding] = found(audit(tmp_path, rubric, [told("Go.", "t", {"percent": 70})] * 6), "never_passes")
    assert "must be from 0 to 1" in finding["evidence"][0]


@pytest.mark.parametrize(("points", "value", "codes"), [(1, "1", 2), (1, "0.5", 0), (-1, "1", 0)])
def test_a_hidden_penalty_or_partial_credit_is_at_no_ceiling(tmp_path, points, value, codes):
    rubric = f"""hidden scored "h" weight (task.points): count(replies) * {value}
        scored "a": exists(calls) pass if score >= 0.9"""
    report = audit(tmp_path, rubric, [told("Go.", "t", {"points": points}, call("a"))] * 6)
    assert len(found(report, "ceiling")) == codes
