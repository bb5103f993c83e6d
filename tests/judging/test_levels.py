"""`field_semantic_score` through the real command, against a scripted server."""

import csv
import json
import re

import pytest

from rubric.judging.storage.merging import merge_files
from rubric.judging.storage.votes_file import read_votes
from tests.helpers import ROOT, cli, read_jsonl, write_jsonl
from tests.judging.batch.provider import Provider
from tests.judging.helpers import ask, live, question, replay
from tests.scripted_server import Reply, in_turn, vote

SCORE = 'field_semantic_score(replies.text, "Is clear.")'
LEVELS = ("no", "partly", "yes")
PANEL = [f"openai/{name}" for name in "abc"]


def level(number, quote=""):
    return Reply(json.dumps({"reason": f"scripted to {number}", "quote": quote, "level": number}))


def by_model(*answers):
    """Vote n of the panel gives the nth answer."""
    return lambda request: level(answers["abc".index(request.model)])


def write_checks(project, *checks):
    lines = [f'required "{number}": {check}' for number, check in enumerate(checks)]
    project.rubric.write_text('rubric "r" {\n' + "\n".join(lines) + "\n}")


@pytest.mark.parametrize(
    ("answers", "calls", "statuses"),
    [
        ((2, 2, 3), 2, "pass fail pass"),
        ((3, 1, 1), 3, "fail fail pass"),
        ((1, 3, 2), 3, "pass fail pass"),
        ((3, None, 3), 5, "pass pass fail"),
        ((3, None, 2), 5, "pass error error"),
        ((1, 2, None), 5, "error fail pass"),
        ((None, None, 3), 6, "error error error"),
    ],
)
def test_the_median_decides_and_a_failed_vote_helps_no_comparison(project, answers, calls, statuses):
    project.prepare(1, models=PANEL)
    project.server.script = by_model(*answers)
    write_checks(project, f"{SCORE} >= 0.5", f"{SCORE} == 1", f"{SCORE} < 1")
    assert project.score("--record", project.votes).requests == calls
    assert project.statuses() == statuses.split()
    assert {check["code"] for check in project.checks() if check["status"] == "error"} <= {"judge_unreadable"}
    results = project.out.read_bytes()
    project.score("--replay", project.votes)
    assert project.out.read_bytes() == results
    assert (project.score().requests == 0) == ("error" not in statuses)
    assert project.out.read_bytes() == results


@pytest.mark.parametrize(
    ("answers", "reward", "penalty"),
    [((2, 2, 2), 0.5, 0.5), ((3, None, 2), 0.5, 1), ((1, None, 2), 0, 0.5), ((None, None, 1), 0, 1)],
)
def test_only_the_certain_part_earns_credit(project, answers, reward, penalty):
    project.prepare(1, models=PANEL)
    project.server.script = by_model(*answers)
    for weight, expected in ((1, 1 + reward), (-1, 1 - penalty)):
        project.rubric.write_text(f'rubric "r" {{ required "a": true scored "b" weight {weight}: {SCORE} }}')
        assert project.score().returncode == (3 if None in answers else 0)
        assert read_jsonl(project.out)[0]["score"] == expected / (2 if weight > 0 else 1)


def test_levels_from_the_task_reach_the_judge_and_the_result(project):
    names = ["wrong", "weak", "fair", "good", "right"]
    message = {"role": "assistant", "content": "Case 1."}
    bad = [["a"], ["a", " "], ["a", "A"], [1, 2], "a, b", None]
    write_jsonl(project.dump, [{"messages": [message], "task": {"scale": each}} for each in [names, *bad]])
    project.server.script = in_turn(level(4, "Case"))
    call = (
        'field_semantic_score(final.text, "Is right.", levels=task.scale, quote=true, votes=1, context="Hi")'
    )
    write_checks(project, f"{call} == 0.75")
    assert project.score().requests == 1
    assert project.statuses() == ["pass"] + ["error"] * len(bad)
    [request], [judgement] = project.server.requests, project.checks()[0]["judgements"]
    assert "1. wrong\n2. weak\n3. fair\n4. good\n5. right" in request.prompt and "Hi" in request.context
    assert (judgement["levels"], judgement["verdict"], judgement["level"]) == (names, "level", 4)
    assert project.checks()[0]["reason"] == "level 4 of 5 (good): scripted to 4"


@pytest.mark.parametrize("levels", ['["a"]', '["a", "a"]', '["a", ""]', "[1, 2]", '"a"', "3", "[task.a]"])
def test_bad_levels_in_the_rubric_are_mistakes(tmp_path, levels):
    import rubric

    path = tmp_path / "r.rubric"
    path.write_text(f'rubric "r" {{ required "c": {SCORE[:-1]}, levels={levels}) > 0 }}')
    with pytest.raises(rubric.RubricError, match="`levels`"):
        rubric.load(path)


def test_no_text_fails_whichever_way_it_is_compared(project):
    nothing = SCORE.replace("replies", "user")
    write_checks(project, f"{nothing} >= 0", f"{nothing} < 0.5", f"not ({nothing} > 0.5)")
    assert project.score().requests == 0
    assert set(project.statuses()) == {"fail"}


def mixed(request):
    case = int(re.search(r"Case (\d+)", request.evidence)[1])
    if '"level": N' not in request.prompt:
        return vote("pass")
    if case == 3 and request.model == "a":
        return level(1) if "earlier reply" in request.prompt else level(3, "never said")
    return level(1 + case * "abc".index(request.model) % 3)


def test_batches_and_dry_runs_give_what_a_live_run_gives(project):
    project.prepare(4, models=PANEL, response_format="json_schema")
    project.server.script = mixed
    write_checks(project, f"{SCORE} >= 0.5", SCORE.replace("score", "match"))
    estimate = json.loads(project.score("--dry-run", "--json").stdout)
    assert (estimate["questions"], estimate["fewest"]["calls"], estimate["most"]["calls"]) == (8, 16, 24)
    calls = project.score().requests
    results = project.out.read_bytes()
    project.forget()
    assert sum(Provider(project).run()) == calls
    assert project.out.read_bytes() == results
    for request in project.server.requests:
        schema = request.body["response_format"]["json_schema"]["schema"]
        assert schema["required"][-1] == ("level" if '"level": N' in request.prompt else "verdict")


def test_batches_and_labels_decide_a_threshold(project):
    project.prepare(4, models=PANEL)
    project.server.script = by_model(2, 2, 2)
    project.rubric.write_text(f'rubric "r" {{ scored "c": {SCORE} pass if score >= 0.6 }}')
    project.score()
    results = project.out.read_bytes()
    assert [(each["status"], each["score"]) for each in read_jsonl(project.out)] == [("fail", 0.5)] * 4
    project.forget()
    Provider(project).run()
    assert project.out.read_bytes() == results
    sheet = project.out.with_name("sheet.csv")
    cli("label", project.out, "--out", sheet)
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        rows = [row | {"label": "yes"} for row in csv.DictReader(file)]
    with sheet.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    project.score("--labels", sheet)
    assert [(each["status"], each["score"]) for each in read_jsonl(project.out)] == [("pass", 1)] * 4


def test_a_range_is_topped_up_and_merged(server, tmp_path):
    asked, first, second = question(levels=LEVELS), tmp_path / "first.jsonl", tmp_path / "second.jsonl"
    server.script = by_model(3, None, 2)
    with live(server, tmp_path, {"models": PANEL}, record=first) as judge:
        assert ask(judge, asked).record.level_range == [2, 3]
        judge.save()
    second.write_bytes(first.read_bytes())
    server.script, before = by_model(1, 3, 1), server.count
    with live(
        server, tmp_path, {"models": PANEL}, replay=second, record=second, cache=tmp_path / "c"
    ) as judge:
        assert (ask(judge, asked).record.level, server.count - before) == (3, 1)
        judge.save()
    [record] = merge_files([second], first).records
    assert (record.levels, record.verdict, record.level) == (LEVELS, "level", 3)
    assert ask(replay(first), asked).record.level == 3
    for other in (question(), question(levels=LEVELS[::-1])):
        assert ask(replay(first), other).code == "vote_missing"


def test_a_profiles_own_prompt_is_kept_and_told_the_format(server, tmp_path):
    (tmp_path / "mine.txt").write_text("You are a strict editor. Give a verdict.")
    server.script = in_turn(level(2))
    with live(server, tmp_path, {"prompt": "mine.txt"}) as judge:
        assert ask(judge, question(levels=LEVELS)).record.level == 2
    system, user = (message["content"] for message in server.requests[0].body["messages"])
    assert system == "You are a strict editor. Give a verdict." and '"level": N' in user


def test_a_copy_of_the_default_prompt_asks_for_levels_as_the_default_does(server, tmp_path):
    """Ray's workers are sent such a copy."""
    (tmp_path / "copy.txt").write_bytes((ROOT / "judges/prompt.txt").read_bytes())
    server.script = in_turn(level(2))
    with live(server, tmp_path, {"prompt": "copy.txt"}) as judge:
        ask(judge, question(levels=LEVELS))
    assert server.requests[0].prompt.startswith((ROOT / "judges/level_prompt.txt").read_text().strip())


def test_a_secret_in_a_level_is_sent_and_not_stored(project):
    secret = "plum-orchard-4471"
    row = {"messages": [{"role": "assistant", "content": "Case 1."}], "task": {"password": secret}}
    write_jsonl(project.dump, [row])
    project.server.script = in_turn(level(2))
    write_checks(project, f'{SCORE[:-1]}, levels=["no", f"says {{task.password}}"]) > 0')
    project.score("--record", project.votes)
    assert secret in project.server.requests[0].prompt
    assert secret not in project.out.read_text() + project.votes.read_text()
    assert read_votes(project.votes).records[0].level == 2 and read_jsonl(project.out)[0]["status"] == "pass"
