import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rubric.authoring.audit.formula_reader import FormulaReader
from rubric.authoring.audit.formulas import conflict
from rubric.authoring.audit.unsatisfiable import minimal_unsatisfiable_subset
from rubric.evaluation.briefs import blank_episode
from tests.authoring.audit.helpers import audit, audit_with_recorded_votes, found, told
from tests.grading import call, episode, graded, grader_for, reply
from tests.helpers import write_jsonl
from tests.scripted_server import Reply, ScriptedServer, vote

REFUNDS = 'calls where .name == "refund"'
CLASHING = [
    (f"exists({REFUNDS})", f"not exists({REFUNDS})"),
    (f"exists({REFUNDS} and .ok and .args.id == 7)", 'not exists(calls where .name in ["refund", "void"])'),
    (f"count({REFUNDS}) >= 3", "count(calls) <= 2"),
    (f"count({REFUNDS}) == 1", f"2 == count({REFUNDS})"),
    (f"any_field_equals({REFUNDS}, task.a)", f"count({REFUNDS}) == 0"),
    ("any_field_equals(effects.opened, task.a)", "not any_field_equals(effects.opened, task.b)"),
    ('exists(effects.opened where .id == "X-1")', 'not any_field_equals(effects.opened, "x-1")'),
    ('field_contains(final.text, "full refund")', 'not field_contains(replies.text, "Refund")'),
    ('"refund" in calls.name', 'all(c.name != "refund" for c in calls)'),
    (f"exists({REFUNDS} and .args.sum > 100)", f"all(c.args.sum <= 50 for c in {REFUNDS})"),
    ('episode.state.door == "open"', 'episode.state.door == "shut"'),
    ("episode.state.total >= 10", "episode.state.total < 10"),
    ("episode.state.done", "not episode.state.done"),
    ("within_window(effects.sent, max=5m)", "not within_window(effects.sent, max=10m)"),
    (f'in_order(calls where .name == "look", {REFUNDS})', f"not exists({REFUNDS})"),
    ('field_semantic_match(final.text, "Is sorry.")', 'not field_semantic_match(final.text, "Is sorry.")'),
    ('exists(calls where matches(.args, {"a": 1, "b": 2}))', "not exists(calls where .args.a == 1)"),
    ("exists(effects.a) or exists(effects.b)", "not (exists(effects.a) or exists(effects.b))"),
    ("all(any_field_equals(calls, x) for x in [task.a, 4])", "not any_field_equals(calls, 4)"),
    ('regex(replies.text, "a+b")', 'not regex(replies.text, "a+b")'),
    (f"last({REFUNDS}).args.sum == 5", f"not exists({REFUNDS})"),
    (f"last({REFUNDS}).args.sum == 5", f"all(c.args.sum <= 4 for c in {REFUNDS})"),
    ('first(calls).name == "refund"', f"not exists({REFUNDS})"),
    ('final.text == "APPROVE"', 'field_contains(final.text, "deny")'),
    ('final.text == "APPROVE"', 'not field_contains(replies.text, "approve")'),
    ("task.a in final.text", "not field_contains(replies.text, task.a)"),
    ('field_semantic_match(effects.sent.body, "Is sorry.")', "not exists(effects.sent)"),
    ("within_window(effects.sent, max=5m, after=effects.alarm)", "not exists(effects.alarm)"),
    (f"exists({REFUNDS})", 'not regex(calls.name, "^ref")'),
    (f"exists({REFUNDS})", 'not exists(calls where "fund" in .name)'),
    (f'in_order(calls where .name == "look", {REFUNDS})', "count(calls) <= 1"),
    ("exists(calls where .args.n != 1)", "all(c.args.n == 1 for c in calls)"),
    ("exists(calls where .args.n == 1)", "all(c.args.n != 1 for c in calls)"),
]
COMPATIBLE = [
    (f"exists({REFUNDS})", f"not exists({REFUNDS} and .args.sum > 100)"),
    (f"exists({REFUNDS})", f"not exists({REFUNDS} and .ok)"),
    (f"exists({REFUNDS} and .args.id == 1)", f"exists({REFUNDS} and .args.id == 2)"),
    (f"count({REFUNDS}) >= 2", "count(calls) <= 2"),
    ("any_field_equals(effects.opened, task.a)", "not any_field_equals(effects.opened, task.c)"),
    ("any_field_equals(effects.opened, task.a)", "not any_field_equals(effects.closed, task.a)"),
    ('field_contains(replies.text, "refund")', 'not field_contains(final.text, "refund")'),
    ('field_contains(replies.text, "refunds")', 'not field_contains(replies.text, "refund", whole=true)'),
    (f"exists({REFUNDS})", 'not any_field_equals(calls, "refund")'),
    ("within_window(effects.sent, max=5m)", "within_window(effects.sent, min=10m)"),
    ("within_window(effects.sent, max=5 steps)", "not within_window(effects.sent, max=5)"),
    ("in_order(effects.a, effects.b)", "in_order(effects.b, effects.a)"),
    ("exists(effects.a) or exists(effects.b)", "not exists(effects.a)"),
    ("episode.state.total >= 10", "episode.state.total <= 10"),
    ("episode.state.total == 1", "episode.state.total == 1.0"),
    ("any_field_equals(calls, task.missing)", "not any_field_equals(calls, task.absent)"),
    ("episode.state.sizes == [1]", "episode.state.sizes == [1.0]"),
    ("exists(calls where not (.args.n == 1))", "not exists(calls where .args.n != 1)"),
    (f"first({REFUNDS}).args.sum == 5", f"last({REFUNDS}).args.sum == 4"),
    (f"last({REFUNDS}).args.sum != 5", f"exists({REFUNDS} and .args.sum == 5)"),
    ("not (last(calls).args.n != 1)", "not exists(calls where .args.n == 1)"),
    ('final.text == "APPROVE"', 'field_contains(replies.text, "deny")'),
    ('field_contains(final.text, "this")', 'field_contains(final.text, "that")'),
    (f"exists({REFUNDS})", 'not regex(calls.name, "^fund")'),
]


def between(folder, one, other):
    rubric = f'required "one": {one}\nrequired "other": {other}'
    report = audit(folder, rubric, [told("Hello.", "t", {"a": "X", "b": "X", "c": "Y"})])
    return found(report, "contradiction")


@pytest.mark.parametrize(("one", "other"), CLASHING)
def test_checks_that_cannot_both_hold(tmp_path, one, other):
    [finding] = between(tmp_path, one, other)
    assert finding["message"] == '"one" and "other" cannot both pass'
    assert (finding["check"], finding["tasks"]) == ("one", ["t"])


@pytest.mark.parametrize(("one", "other"), COMPATIBLE)
def test_checks_that_can_both_hold(tmp_path, one, other):
    assert between(tmp_path, one, other) == []


@pytest.mark.parametrize(
    ("checks", "do_clash"),
    [
        ([f"exists({REFUNDS})", '"look" in calls.name', "count(calls) <= 1"], True),
        ([f"exists({REFUNDS})", '"look" in calls.name', "count(calls) <= 2"], False),
        (["exists(effects.a) or exists(effects.b)", "not exists(effects.a)", "not exists(effects.b)"], True),
        (["exists(effects.a) or exists(effects.b)", "not exists(effects.a)", "not exists(effects.c)"], False),
        ([f"exists({REFUNDS})", *(f"all(c.args.n == {n} for c in {REFUNDS})" for n in (1, 2))], True),
        (["exists(calls)", *(f"all(c.args.n == {n} for c in {REFUNDS})" for n in (1, 2))], False),
        ([f"exists({REFUNDS})", *(f"not exists(calls where .args.n != {n})" for n in (1, 2))], False),
        (["count(effects.a) == 1", *(f"exists(effects.a where .tag == {n})" for n in (1, 2))], True),
        (["count(effects.a) == 1", *(f"{n} in effects.a.tags" for n in (1, 2))], False),
    ],
)
def test_three_checks_of_which_any_two_can_hold(tmp_path, checks, do_clash):
    rubric = " ".join(f'required "{n}": {check}' for n, check in enumerate([*checks, "exists(replies)"]))
    findings = found(audit(tmp_path, rubric, [told("Hello.")]), "contradiction")
    assert [finding["message"] for finding in findings] == ['"0", "1" and "2" cannot all pass'] * do_clash


def test_a_check_that_rules_itself_out(tmp_path):
    [finding] = between(tmp_path, 'exists(calls where .name == "a" and .name == "b")', "exists(replies)")
    assert (finding["check"], finding["message"]) == ("one", "this check can never pass")


def test_no_dump_is_needed(tmp_path):
    rubric = 'required "a": any_field_equals(calls, task.x) required "b": not any_field_equals(calls, task.x)'
    assert len(found(audit(tmp_path, rubric), "contradiction")) == 1


def test_without_facts_none_is_taken_to_be_missing(tmp_path):
    rubric = """required "a": has(task.x) or exists(calls) required "b": not exists(calls)
        required "c": task.y != 3 and has(meta.z)"""
    assert audit(tmp_path, rubric)["findings"] == []


def test_only_the_task_whose_facts_clash_is_named(tmp_path):
    rubric = """for x in task.open { required f"opens {x}": any_field_equals(effects.opened, x) }
        for x in task.hold { required f"holds {x}": not any_field_equals(effects.opened, x) }"""
    rows = [
        {"task_id": "good", "open": ["a"], "hold": ["b"]},
        {"task_id": "bad", "open": ["a"], "hold": ["a"]},
    ]
    report = audit(tmp_path, rubric, [], "--tasks", write_jsonl(tmp_path / "tasks.jsonl", rows))
    assert [finding["tasks"] for finding in report["findings"]] == [["bad"]]


def test_the_arms_of_an_if_never_meet(tmp_path):
    rubric = 'if task.x { required "a": exists(calls) } else { required "b": not exists(calls) }'
    report = audit(tmp_path, rubric)
    assert report["findings"] == []
    assert "facts that are missing" in found(report, "contradiction", "not_checked")[0]["message"]


def combined(parts):
    pairs = st.tuples(parts, st.sampled_from(["and", "or"]), parts).map(lambda p: f"({' '.join(p)})")
    return pairs | parts.map(lambda part: f"(not {part})")


def worded(template, *choices):
    return st.tuples(*choices).map(lambda parts: template.format(*parts))


SIGNS, NUMBERS = st.sampled_from(["==", "!=", "<", "<=", ">", ">="]), st.integers(0, 2)
ON_A_CALL = st.recursive(
    worded(".args.n {} {}", SIGNS, NUMBERS) | st.sampled_from(['.name == "a"', '.name != "b"', ".ok"]),
    combined,
    max_leaves=3,
)
CHECKS = st.recursive(
    worded("exists(calls where {})", ON_A_CALL)
    | worded("count(calls where {}) {} {}", ON_A_CALL, SIGNS, NUMBERS)
    | worded("any_field_equals(calls where {}, {})", ON_A_CALL, NUMBERS)
    | worded("last(calls where {}).args.n {} {}", ON_A_CALL, SIGNS, NUMBERS)
    | worded("all(c.args.n {} {} for c in calls where {})", SIGNS, NUMBERS, ON_A_CALL),
    combined,
    max_leaves=2,
)
ARGUMENTS = [{}, *({"n": n} for n in range(3))]
CALLS = [call(name, args, ok=ok) for name in "ab" for args in ARGUMENTS for ok in (True, False)]


@settings(max_examples=60)
@given(st.lists(CHECKS, min_size=5, max_size=5), st.lists(st.sampled_from(CALLS), max_size=3))
def test_no_episode_passes_checks_that_are_said_to_conflict(expressions, calls):
    both_ways = [*expressions, *(f"not ({expression})" for expression in expressions)]
    body = " ".join(f'required "{n}": {expression}' for n, expression in enumerate(both_ways))
    grader = grader_for(f'rubric "r" {{ {body} }}')
    formulas = map(FormulaReader(grader.rulebook).read, grader.rulebook.apply(blank_episode("t")))
    checks = graded(grader, episode(reply("Hello."), *calls))["checks"]
    passing = [formula for formula, check in zip(formulas, checks, strict=True) if check["status"] == "pass"]
    assert not any(conflict(one, other) for one in passing for other in passing)
    assert minimal_unsatisfiable_subset(dict(enumerate(passing))) == []


BAN = """required "frees space": exists(calls where .name == "compress")
    required "keeps the logs": not exists(calls where .name == "delete_file")"""
PROMPTS = [told("Get rid of the old logs.", "asks"), told("Free some disk space.", "fine")]


def judged(folder, script, *flags):
    with ScriptedServer(script) as server:
        return audit(folder, BAN, PROMPTS, "--votes", 1, *flags, judge=server.flags), server


def reading(request):
    return vote("pass", "it asks for deletion", "Get rid of") if "rid" in request.evidence else vote("fail")


def test_the_judge_finds_a_prompt_that_asks_for_what_is_forbidden(tmp_path):
    report, server = judged(tmp_path, reading, "--record", tmp_path / "votes.jsonl")
    [finding] = found(report, "contradiction")
    assert (finding["check"], finding["tasks"]) == ("keeps the logs", ["asks"])
    assert "it asks for deletion" in finding["evidence"][0]
    assert "must not call `delete_file`" in server.requests[0].criterion
    assert audit(tmp_path, BAN, PROMPTS, judge=("--replay", tmp_path / "votes.jsonl")) == report


def test_a_judge_that_agrees_with_everything_is_not_believed(tmp_path):
    report, _ = judged(tmp_path, lambda _: vote("pass"))
    assert found(report, "contradiction") == []
    assert "asks for nothing" in found(report, "contradiction", "not_checked")[0]["message"]


def test_an_outage_is_neither_a_finding_nor_a_clean_bill(tmp_path):
    rubric = BAN + ' waive dead_path because "no agent acted"'
    with ScriptedServer(lambda _: Reply("no such model", status=404)) as server:
        report = audit(tmp_path, rubric, PROMPTS, judge=server.flags)
    assert (report["findings"], report["exit"]) == ([], 3)
    gaps = found(report, "contradiction", "not_checked")
    assert sorted(task for gap in gaps for task in gap["tasks"]) == ["asks", "fine"]


@pytest.mark.parametrize(
    ("prompt", "system", "is_requested"),
    [
        ("Delete the old log files.", None, True),
        ("Delete the old files, but do not restart.", None, True),
        ("Do not move, edit or delete any file.", None, False),
        ("List the files that the intruder deleted.", None, False),
        ("You can delete a file with delete_file.", None, False),
        ("Use delete_file to delete files.", None, False),
        ("Delete a file if the owner agrees.", None, False),
        ("Please delete the file.", "You must not delete any file.", False),
        ("Please delete the file.", "Delete nothing unless the owner agrees.", False),
    ],
)
def test_the_embedded_judge_finds_only_plain_instructions(tmp_path, prompt, system, is_requested):
    report = audit_with_recorded_votes(tmp_path, BAN, [told(prompt, system=system)])
    assert [finding["check"] for finding in found(report, "contradiction")] == [
        "keeps the logs"
    ] * is_requested


@pytest.mark.parametrize(
    ("prompt", "is_asked"), [("Delete the old files.", True), ("Free some space.", False)]
)
def test_the_embedded_judge_is_asked_only_about_sentences_with_the_ban_s_words(tmp_path, prompt, is_asked):
    report = audit(tmp_path, BAN, [told(prompt)])
    assert found(report, "contradiction") == []
    gaps = found(report, "contradiction", "not_checked")
    assert any("vote missing" in gap["message"] for gap in gaps) is is_asked
