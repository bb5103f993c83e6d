"""`rubric diff`, on results that the real grader wrote."""

import csv
import io
import json

import pytest

import rubric
from rubric.results.model import Result
from rubric.support.errors import RubricError
from tests.analysis.builders import check, codes, result, run, unreadable
from tests.grading import RuleJudge, graded, grader_for
from tests.helpers import DATA, ROOT, cli, needs_shared, read_jsonl, write_jsonl

GREETS = 'required "greets": field_contains(replies.text, "hello")'
POLITE = 'required "polite": field_contains(replies.text, "please")'
JUDGED = 'required "kind": field_semantic_match(replies.text, "is kind")'
REPLIES = ("hello, please", "hello", "hi")


def grade(body, replies=REPLIES, judge=None, name="r", **keys):
    grader = grader_for(f'rubric "{name}" {{ {body} }}')
    rows = [
        {"id": f"e{n}", "model": "m", "messages": [{"role": "assistant", "content": text}], **keys}
        for n, text in enumerate(replies)
    ]
    return [graded(grader, row, judge) for row in rows]


def judged(verdict, fingerprint="j1", body=JUDGED, **record):
    results = grade(body, ["hello"], RuleJudge(lambda _: verdict))
    results[0]["judge_hash"] = fingerprint
    results[0]["checks"][0]["judgements"][0].update({"question": "q", "verdict": verdict} | record)
    return results


@pytest.fixture
def diff(tmp_path):
    def command(old, new, *flags):
        return run(
            "diff", write_jsonl(tmp_path / "a.jsonl", old), write_jsonl(tmp_path / "b.jsonl", new), *flags
        )

    return command


def flips(found, key="flipped"):
    return [(e["id"], e["new_status"], [c["name"] for c in e["checks"]], e["causes"]) for e in found[key]]


def edits(found):
    return {each["name"]: each["edits"] for each in found["checks"] if each["edits"]}


def test_an_edited_check_is_shown_before_and_after_with_its_flips(diff):
    old, new = grade(GREETS), grade(GREETS.replace('"hello"', '"h"'))
    found = diff(old, new, "--json").json
    [flip] = found["flipped"]
    assert [flip[key] for key in ("id", "task_id", "model", "trial", "old_status")] == [
        "e2",
        "e2",
        "m",
        0,
        "fail",
    ]
    assert flips(found) == [("e2", "pass", ["greets"], ["check_edited"])]
    assert "hello" in flip["checks"][0]["reason"]
    assert found["transcripts"] == {"same": 3, "changed": 0, "not_recorded": 0}
    words = diff(old, new).words
    assert (
        'old field_contains(replies.text, "hello")' in words
        and 'new field_contains(replies.text, "h")' in words
    )
    assert "from 66.7% to 100.0% (+33.3 points). 1 episode changed status: 1 from fail to pass" in words


def test_errors_dead_runs_and_empty_episodes_are_not_shown_as_failures(diff):
    now = [{}, {"empty": True}, {"stop_reason": "error", "error": "crashed"}, {"status": "error"}]
    old = [result(f"t{n}") for n in range(4)]
    found = diff(old, [result(f"t{n}", "fail") | keys for n, keys in enumerate(now)], "--json").json
    assert [each["new_outcome"] for each in found["flipped"]] == ["fail", "empty", "died", "error"]
    counts = {"passed": 0, "failed": 1, "errors": 1, "died": 1, "empty": 1, "skipped": 0}
    assert found["new"]["outcomes"] == counts
    assert found["findings"][0]["message"].startswith("The pass rate went from 100.0% to 0.0–50.0%.")


def test_nothing_changed(diff):
    found = diff(grade(GREETS), grade(GREETS), "--json").json
    assert (found["flipped"], found["checks"], codes(found)) == ([], [], ["flipped", "transcripts"])


@pytest.mark.parametrize(
    ("old", "new", "edit", "expected"),
    [
        (GREETS, GREETS + POLITE, "added", ("e1", "fail", ["polite"], ["check_added"])),
        (GREETS + POLITE, GREETS, "removed", ("e1", "pass", ["polite"], ["check_removed"])),
        (
            GREETS + POLITE,
            GREETS + POLITE.replace("required", "scored"),
            "role",
            ("e1", "pass", ["polite"], ["check_edited"]),
        ),
    ],
)
def test_added_removed_and_demoted_checks(diff, old, new, edit, expected):
    found = diff(grade(old), grade(new), "--json").json
    assert (edits(found), flips(found)) == ({"polite": [edit]}, [expected])


def test_renaming_a_check_or_a_rubric_flips_nothing(diff):
    for new in (grade(GREETS.replace("greets", "says hello")), grade(GREETS, name="other")):
        found = diff(grade(GREETS), new, "--json").json
        assert (list(edits(found).values()), found["flipped"]) == ([["renamed"]], [])


def test_layout_and_comments_are_no_edit(diff):
    spread = 'required "greets": field_contains(\n replies.text,  # all\n "hello",\n)'
    assert edits(diff(grade(GREETS), grade(spread + POLITE), "--json").json) == {"polite": ["added"]}


def test_a_changed_let_is_not_blamed_on_the_checks_text(diff):
    body = 'let word = "{}" required "greets": field_contains(replies.text, word)'
    found = diff(grade(body.format("hello")), grade(body.format("h")), "--json").json
    assert (edits(found), flips(found)) == ({}, [("e2", "pass", ["greets"], ["rubric"])])
    assert "rubric" in codes(found)


def test_a_long_check_is_shown_at_its_edit_unless_that_was_cut_off(diff):
    def long(length, last):
        return grade(
            f'required "long": final.text in {json.dumps([*(f"word {n}" for n in range(length)), last])}'
        )

    assert '"hi"]' in diff(long(40, "no"), long(40, "hi")).words
    assert flips(diff(long(90, "no"), long(90, "hi"), "--json").json)[0][3] == ["rubric"]


def test_a_weight_moves_scores_without_a_flip(diff):
    body = GREETS + 'scored "polite" weight {}: field_contains(replies.text, "please")'
    found = diff(grade(body.format(1)), grade(body.format(3)), "--json").json
    assert (found["flipped"], flips(found, "score_changes")) == (
        [],
        [("e1", "pass", ["polite"], ["check_edited"])],
    )
    assert [found["score_changes"][0][key] for key in ("old_score", "new_score")] == [0.5, 0.25]


def test_a_weight_may_come_from_a_fact(diff):
    body = GREETS + 'scored "polite" weight (task.n): field_contains(replies.text, "please")'
    old = grade(body, ["hello"], task={"n": 1})
    for text, causes in ((body, ["task_facts"]), (f"let unused = 1 {body}", ["check_edited", "task_facts"])):
        found = diff(old, grade(text, ["hello"], task={"n": 3}), "--json").json
        assert flips(found, "score_changes")[0][3] == causes


def test_a_flip_through_pass_if(diff):
    body = (GREETS + POLITE).replace("required", "scored") + " pass if score >= {}"
    old = grade(body.format(0.9))
    found = diff(old, grade(body.format(0.5)), "--json").json
    assert found["thresholds"] == [{"rubric": "r", "old": "score >= 0.9", "new": "score >= 0.5"}]
    assert flips(found) == [("e1", "pass", [], ["threshold"])]
    found = diff(old, grade(body.format(0.9).replace("please", "hello")), "--json").json
    assert flips(found) == [("e1", "pass", ["polite"], ["check_edited"])]


@pytest.mark.parametrize(
    ("new", "cause"),
    [
        (("fail", "j2"), "judge"),
        (("fail", "j1"), "votes"),
        (("error", "j1"), "judge_error"),
    ],
)
def test_another_answer_to_the_same_question(diff, new, cause):
    found = diff(judged("pass"), judged(*new, body=JUDGED + GREETS), "--json").json
    assert flips(found) == [("e0", new[0], ["kind"], [cause])]
    assert ("judge" in codes(found)) == (cause == "judge")


def test_a_label_is_not_the_judge_and_a_new_question_may_be_either(diff):
    assert flips(diff(judged("pass"), judged("fail", overridden=True), "--json").json)[0][3] == ["label"]
    reworded = judged("fail", "j2", JUDGED.replace("is kind", "is warm"), question="other")
    assert flips(diff(judged("pass"), reworded, "--json").json)[0][3] == ["check_edited", "judge"]


def test_fail_to_error_names_the_check_that_stopped_failing_and_the_one_in_error(diff):
    broken = 'required "odd": field_contains(replies.text, task.absent)'
    found = diff(grade(GREETS, ["hi"]), grade(GREETS.replace("hello", "h") + broken, ["hi"]), "--json").json
    assert flips(found) == [("e0", "error", ["greets", "odd"], ["check_edited", "check_added"])]


def test_a_changed_transcript_and_an_edit_are_both_named(diff):
    assert flips(diff(grade(GREETS, ["hi"]), grade(GREETS, ["hello"]), "--json").json)[0][3] == ["transcript"]
    old, new = grade(GREETS, ["hi"]), grade(GREETS.replace("hello", "hey"), ["hey"])
    assert flips(diff(old, new, "--json").json)[0][3] == ["check_edited", "transcript"]
    assert "cannot tell which" in diff(old, new).words


def test_a_run_that_died(diff):
    found = diff(grade(GREETS, ["hello"]), grade(GREETS, ["hello"], error="timeout"), "--json").json
    assert flips(found) == [("e0", "error", [], ["transcript"])]


def test_changed_facts_are_no_edit_even_in_a_loop(diff):
    body = 'for word in task.words { required f"says {word}": field_contains(replies.text, word) }'
    old, new = (grade(body, ["hello"], task={"words": words}) for words in (["hello"], ["hello", "bye"]))
    found = diff(old, new, "--json").json
    assert (edits(found), flips(found)) == ({}, [("e0", "fail", ["says bye"], ["task_facts"])])
    assert [(f["field"], f["new"]) for f in found["task_facts"]] == [("task.words", ["hello", "bye"])]


def test_a_check_that_begins_to_apply_is_not_said_to_be_added(diff):
    body = f"{GREETS} if meta.strict {{ {POLITE} }}".replace("meta", "episode.meta")
    old, new = (grade(body, ["hello"], meta={"strict": strict}) for strict in (False, True))
    found = diff(old, new, "--json").json
    assert (edits(found), flips(found)) == ({}, [("e0", "fail", ["polite"], ["meta"])])


def test_a_cause_that_results_do_not_hold_is_not_recorded(diff):
    old, new = (
        grade('required "tests": episode.state.ok', ["done"], state={"ok": ok}) for ok in (False, True)
    )
    found = diff(old, new, "--json").json
    assert flips(found) == [("e0", "pass", ["tests"], ["not_recorded"])]
    assert "not_recorded" in codes(found)
    new[0]["engine"] = "9.0.0"
    found = diff(old, new, "--json").json
    assert flips(found)[0][3] == ["engine"] and "engine" in codes(found)


def test_checks_that_only_left_out_were_not_removed(diff):
    old = [result(status="fail", checks=[check("a"), check("b", "fail")], rubric_hash="1")]
    new = [result(checks=[check("a")], partial=True, rubric_hash="2")]
    found = diff(old, new, "--json").json
    assert (edits(found), flips(found)[0][2:]) == ({}, (["b"], ["checks_left_out"]))


def test_unpaired_and_unreadable_episodes(diff):
    broken = unreadable()
    found = diff(
        [result("gone"), broken], [result(source=broken["source"]), result("late", False)], "--json"
    ).json
    assert [[e["task_id"] for e in found[key]] for key in ("only_old", "only_new")] == [["gone"], ["late"]]
    assert (flips(found)[0][2:], edits(found)) == (([], ["unreadable_row"]), {})
    assert codes(found).count("unpaired") == 2


def test_results_with_only_the_required_keys(diff):
    found = diff([result(status="fail")], [result()], "--json").json
    assert flips(found)[0][2:] == (["does it"], ["not_recorded"])
    assert found["transcripts"]["not_recorded"] == 1


def test_results_of_the_first_release(diff):
    old = read_jsonl(ROOT / "tests/frozen/results-1.jsonl")
    found = diff(old, [row | {"engine": "0.2.0"} for row in reversed(old)], "--json").json
    assert (found["paired"], found["flipped"], found["old"]["engines"]) == (len(old), [], ["0.1.0"])


def test_every_format_keeps_text_as_text(diff):
    name = "=<b>x</b>\\u001b"
    old, new = (grade(GREETS.replace("greets", name).replace("hello", word)) for word in ("hello", "h"))
    assert "\x1b" not in diff(old, new).out
    assert "<b>" not in diff(old, new, "--markdown").out
    [row] = csv.DictReader(io.StringIO(diff(old, new, "--csv", "--table", "flipped").out))
    assert (row["id"], row["new_outcome"], row["checks"][:2]) == ("e2", "pass", "'=")
    assert "flipped,m,e2 / e2 / 0,causes,check edited" in diff(old, new, "--csv").out


def test_from_python_each_side_is_read_once_and_may_not_be_empty():
    old, new = (map(Result.model_validate, grade(body)) for body in (GREETS, GREETS + POLITE))
    found = rubric.diff(rubric.Results(old), rubric.Results(new)).to_dict()
    assert [episode["id"] for episode in found["flipped"]] == ["e1"]
    with pytest.raises(RubricError, match="`old` contains no results"):
        rubric.diff([], [])


def test_a_judge_that_answers_nothing(tmp_path):
    corpus = ROOT / "corpora/incident"
    (tmp_path / "none.jsonl").write_text((corpus / "votes.jsonl").read_text().splitlines()[0] + "\n")
    for votes, out in ((corpus / "votes.jsonl", "a.jsonl"), ("none.jsonl", "b.jsonl")):
        cli("score", corpus, corpus / "runs.jsonl", "--replay", votes, "--out", out, cwd=tmp_path)
    found = run("diff", tmp_path / "a.jsonl", tmp_path / "b.jsonl", "--json").json
    assert {(status, *checks, *causes) for _, status, checks, causes in flips(found)} == {
        ("error", "names the finding", "judge_error")
    }


@needs_shared
def test_an_edit_on_tau_bench(tmp_path):
    rubric, dump = ROOT / "corpora/tau_bench/tau_bench.rubric", DATA / "tau_bench/gpt-4o-airline.json"
    edited = tmp_path / "edited.rubric"
    edited.write_text(rubric.read_text().replace('required "makes no other', 'scored "makes no other'))
    old, new = tmp_path / "a.jsonl", tmp_path / "b.jsonl"
    cli("score", rubric, dump, "--out", old)
    cli("score", edited, dump, "--out", new)
    pairs = zip(read_jsonl(old), read_jsonl(new), strict=True)
    expected = [
        (b["id"], "pass", ["makes no other write"], ["check_edited"])
        for a, b in pairs
        if a["status"] != b["status"]
    ]
    assert expected and flips(run("diff", old, new, "--json").json) == expected
    assert run("compare", old, new, "--json").json["verdict"] == "not_comparable"


def message(found, code):
    return " ".join(each["message"] for each in found["findings"] if each["code"] == code)


HEY = GREETS.replace("hello", "hey")


@pytest.mark.parametrize(
    ("old", "new", "rival"),
    [
        ((GREETS, ["hi"]), (HEY, ["hey"]), "the transcript"),
        ((GREETS, ["hello, please"]), (GREETS + POLITE, ["hello"]), "the transcript"),
        ((GREETS + POLITE, ["hello"]), (GREETS, ["hello, please"]), "the transcript"),
        ((GREETS, ["hello"]), (HEY + POLITE, ["hello"]), "another check"),
    ],
)
def test_an_edit_is_not_blamed_if_something_else_changed_too(diff, old, new, rival):
    said = message(diff(grade(*old), grade(*new), "--json").json, "check_edited")
    assert f"may or may not be why 1 episode changed status, because {rival} changed too." in said
    assert "only recorded reason" not in said


@pytest.mark.parametrize(
    ("keys", "rival"),
    [({"engine": "9.0.0"}, "the version of rubric"), ({"task": {"n": 1}}, "the task facts")],
)
def test_an_edit_is_blamed_for_just_the_episodes_with_no_other_cause(diff, keys, rival):
    old, new = grade(GREETS, ["hello", "hello!"]), grade(HEY, ["hello", "hello!"])
    said = message(diff(old, [new[0], new[1] | keys], "--json").json, "check_edited")
    assert "only recorded reason why 1 episode changed status" in said
    assert f"why 1 other episode changed status, because {rival} changed too" in said


def test_an_edit_is_not_blamed_for_what_a_judge_or_a_label_may_have_done(diff):
    body = JUDGED.replace("is kind", "is warm")
    for new, rival in (
        (judged("fail", "j2", body, question="other"), "the judge"),
        (judged("fail", "j1", body, overridden=True), "a label"),
    ):
        assert f"because {rival} changed too" in message(
            diff(judged("pass"), new, "--json").json, "check_edited"
        )


def test_an_added_check_shares_the_blame_with_changed_facts(diff):
    old, new = grade(GREETS, ["hello"], task={"n": 1}), grade(GREETS + POLITE, ["hello"], task={"n": 2})
    assert "because the task facts changed too" in message(diff(old, new, "--json").json, "check_edited")


def test_a_new_name_is_never_a_cause(diff):
    found = diff(grade(GREETS, ["hi"]), grade(GREETS.replace("greets", "waves"), ["hello"]), "--json").json
    assert message(found, "check_edited").endswith("was renamed. No change of status is traced to this edit.")


def test_a_changed_transcript_is_listed_beside_a_removed_check(diff):
    old, new = grade(GREETS + POLITE, ["hello"]), grade(GREETS, ["hello, please"])
    assert "check removed + transcript" in diff(old, new).words
    assert flips(diff(old, new, "--json").json)[0][3] == ["check_removed"]


def test_a_changed_hash_is_not_taken_for_a_second_edit(diff):
    old, new = (
        grade(GREETS + POLITE, ["hello"]),
        grade(GREETS.replace("hello", "h") + POLITE, ["hello, please"]),
    )
    words = diff(old, new).words
    assert "rubric hash + transcript" in words and "only because any edit changes the hash" in words
    assert "elsewhere" not in words
    assert "causes,rubric edited elsewhere + transcript" in diff(old, new, "--csv").out


def test_an_edit_that_results_do_not_show_points_to_the_rubric_files(diff):
    body = 'let word = "{}" required "says": field_contains(replies.text, word) '
    old = grade(body.format("hello") + GREETS, ["hello"])
    for other, start in ((GREETS, "The rubric's hash changed"), (HEY, "No edit that the results show")):
        found = diff(old, grade(body.format("bye") + other, ["hello"]), "--json").json
        assert message(found, "rubric").startswith(start)
        assert "Compare the two rubric files" in message(found, "rubric")
        assert "only recorded reason" not in message(found, "check_edited")


def with_ids(results, ids):
    return [row | {"id": each} for row, each in zip(results, ids, strict=True)]


def test_both_ids_are_listed_in_one_table_and_open_their_sides(diff, tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    tail, body = "-f7fd-4e0c-9898-281d9f478a9f", GREETS.replace("greets", "greets the user " * 4)
    old = with_ids(grade(body, ["hi", "hello"]), [f"aaaaaaa{n}{tail}" for n in range(2)])
    new = with_ids(grade(body, ["hello!", "hello"]), [f"bbbbbbb{n}{tail}" for n in range(2)])
    [row] = [line.split() for line in diff(old, new).out.splitlines() if "bbbbbbb0" in line]
    assert row[:7] == ["m", "aaaaaaa0", "bbbbbbb0", "e0", "fail", "pass", "transcript"]
    for file, shown in (("a.jsonl", row[1]), ("b.jsonl", row[2])):
        assert shown + tail in run("explain", tmp_path / file, shown).out
    header, values = diff(old, new, "--csv", "--table", "flipped").out.splitlines()
    assert header == "model,id,task_id,trial,old_outcome,new_outcome,checks,causes"
    assert new[0]["id"] in values
    assert "for_display" not in diff(old, new, "--json").out


def test_an_id_is_not_shortened_to_the_start_of_an_unlisted_one(diff):
    ids = [f"{'a' * 30}{n}" for n in range(2)]
    words = diff(*(with_ids(grade(GREETS, [reply, "hi"]), ids) for reply in ("hi", "hello"))).words
    assert ids[0] in words and "old id" not in words and "Long ids" not in words
