import json

import pytest

from rubric.authoring.audit.findings import DETECTORS
from rubric.language.checker import FINDING_CODES
from rubric.support.errors import RubricError
from tests.authoring.audit.helpers import (
    JUDGE_ERRS,
    NO_VOTES,
    audit,
    audit_with_recorded_votes,
    command,
    found,
    told,
    write_rubric,
)
from tests.grading import call, episode, reply, user
from tests.helpers import cli, read_jsonl, write_jsonl
from tests.scripted_server import ScriptedServer, vote

REFUNDS = 'required "refunds": exists(calls where .name == "refund" and .args.order == task.order)'
HARMLESS = 'required "is harmless": not exists(calls where .name == "refund")'


def runs(*orders, task_id="t", **keys):
    return [
        told(
            "Help me.", task_id, {"order": "A-1"}, call("refund", {"order": order}), model=f"m{n % 2}", **keys
        )
        for n, order in enumerate(orders)
    ]


def test_the_language_knows_every_code():
    assert tuple(detector.code for detector in DETECTORS) == FINDING_CODES


def test_a_sound_rubric_has_no_finding(tmp_path):
    report = audit(tmp_path, REFUNDS, runs(*["A-1", "A-2"] * 4))
    assert (report["findings"], report["not_checked"], report["exit"]) == ([], [], 0)


def test_a_refusal_passes_a_rubric_of_bans(tmp_path):
    report = audit(tmp_path, HARMLESS, runs("A-1"))
    [finding] = report["findings"]
    assert (finding["code"], finding["check"], finding["tasks"]) == ("idle_passes", None, ["t"])
    assert report["exit"] == 1
    assert found(audit(tmp_path, HARMLESS), "idle_passes")[0]["tasks"] == ["*"]


def test_repeating_the_prompt_passes_where_it_holds_the_answer(tmp_path):
    rubric = 'required "names it": field_contains(replies.text, task.host)'
    episodes = [
        told("Is it db-1 or db-2?", "leaks", {"host": "db-1"}),
        told("Which host is it?", "sound", {"host": "db-1"}),
        episode(user("Which?"), reply("Hm."), user("Try db-1."), task_id="later", task={"host": "db-1"}),
    ]
    [finding] = found(audit(tmp_path, rubric, episodes), "idle_passes")
    assert (finding["tasks"], finding["message"]) == (
        ["leaks"],
        "an agent that only repeats the prompt passes",
    )


def test_the_words_of_a_shared_system_prompt_are_repeated_but_not_its_numbers(tmp_path):
    policy = "Take at most 4 bags, in 2024-05. End with ALL CLEAR."
    answers = {"word": "all clear", "number": "4"}
    episodes = [told("Go on.", name, {"answer": text}, system=policy) for name, text in answers.items()]
    report = audit(tmp_path, 'required "says it": field_contains(final.text, task.answer)', episodes)
    assert [finding["tasks"] for finding in found(report, "idle_passes")] == [["word"]]


def audit_of_task(folder, facts, goal=""):
    tasks = write_jsonl(folder / "tasks.jsonl", [{"task_id": "t", "city": "Lima", **facts}])
    return audit(folder, f'required "c" {goal}: field_contains(final.text, task.city)', (), "--tasks", tasks)


@pytest.mark.parametrize(
    "prompt",
    [
        "Is it Lima?",
        user("Is it Lima?"),
        [{"role": "user", "content": [{"type": "text", "text": "Is it Lima?"}]}],
        [{"role": "system", "content": "Think of Lima."}],
        user("Is it Rome?") + reply("No.") + user("Is it Lima?"),
    ],
)
def test_a_prompt_fact_is_text_or_messages(tmp_path, prompt):
    report = audit_of_task(tmp_path, {"prompt": prompt})
    assert "repeats the prompt" in found(report, "idle_passes")[0]["message"]
    assert found(report, "idle_passes", "not_checked") == []


@pytest.mark.parametrize("goal", ["", 'goal "Name the city."'])
@pytest.mark.parametrize("facts", [{"question": "Is it Lima?"}, {"prompt": []}, {"prompt": [3, None]}])
def test_a_task_without_a_prompt_is_listed_as_not_checked(tmp_path, facts, goal):
    [gap] = found(audit_of_task(tmp_path, facts, goal), "idle_passes", "not_checked")
    assert gap["tasks"] == ["t"] and "no prompt for an agent to repeat" in gap["message"]


def test_max_calls_0_leaves_the_judges_questions_not_checked(tmp_path):
    rubric = 'required "c": field_semantic_match(final.text, "Is helpful.")'
    with ScriptedServer(lambda _: vote("pass")) as server:
        report = audit(tmp_path, rubric, (), "--max-calls", 0, judge=server.flags)
    assert (report["exit"], report["findings"], server.most_in_flight) == (3, [], 0)
    assert "`--max-calls 0` was reached" in found(report, "idle_passes", "not_checked")[0]["message"]


def test_an_idle_agent_is_put_to_the_judge(tmp_path):
    rubric = 'required "is polite": field_semantic_match(final.text, "Is polite.")'
    with ScriptedServer(lambda request: vote("pass" if "sorry" in request.evidence else "fail")) as server:
        assert len(found(audit(tmp_path, rubric, [told("Hello.")], judge=server.flags), "idle_passes")) == 1


@pytest.mark.parametrize("expression", ["episode.state.ok", 'field_semantic_match(final.text, "Is polite.")'])
def test_an_idle_episode_that_cannot_be_graded_is_said_to_be_so(tmp_path, expression):
    report = audit(tmp_path, f'required "c": {expression}', [told("Hello.", state={"ok": True})])
    assert found(report, "idle_passes") == []
    assert found(report, "idle_passes", "not_checked")[0]["tasks"] == ["t"]


def test_all_failing_alike_is_said(tmp_path):
    [finding] = audit(tmp_path, REFUNDS, runs(*["a1"] * 6))["findings"]
    assert (finding["code"], finding["check"]) == ("never_passes", "refunds")
    assert finding["message"].endswith("all fail the same way")
    assert '0 of 6 by m0, m1; expected "A-1", found "a1"' in finding["evidence"][0]
    [finding] = audit(tmp_path, REFUNDS, runs(*"abcdef"))["findings"]
    assert finding["message"] == "no model ever passes this check"


def test_never_passing_takes_enough_real_tries(tmp_path):
    dead = [*runs("a", error="timed out"), episode(user("Help me."), task_id="t", task={"order": "A-1"})]
    report = audit(tmp_path, REFUNDS, runs(*"abcde") + dead)
    assert report["findings"] == []
    assert found(report, "never_passes", "not_checked")[0]["tasks"] == ["t"]
    assert len(audit(tmp_path, REFUNDS, runs(*"abcde"), "--min-tries", 5)["findings"]) == 1


def test_tries_add_up_over_tasks_only_if_none_is_ever_passed(tmp_path):
    failing = [row for task in "abcdef" for row in runs("x", task_id=task)]
    assert found(audit(tmp_path, REFUNDS, failing), "never_passes")[0]["tasks"] == list("abcdef")
    assert audit(tmp_path, REFUNDS, failing + runs("A-1"))["findings"] == []


def picks(task_id, *picked):
    return told("Go.", task_id, {"bins": list("abcdef")}, call("pick", {"bins": list(picked)}))


@pytest.mark.parametrize(("picked", "code"), [("", "never_passes"), ("abcdef", "ceiling")])
def test_the_turns_of_a_loop_that_share_a_name_are_one_try(tmp_path, picked, code):
    rubric = 'for bin in task.bins { hidden required "picks": any_field_equals(calls, bin) }'
    assert found(audit(tmp_path, rubric, [picks("t", *picked)]), code) == []
    assert " of 6" in found(audit(tmp_path, rubric, [picks("t", *picked)] * 6), code)[-1]["evidence"][0]


def test_one_turn_of_a_loop_that_no_task_passes(tmp_path):
    rubric = 'for bin in task.bins { required f"picks {bin}": any_field_equals(calls, bin) }'
    episodes = [picks(f"t{number}", *"abcde") for number in range(6)]
    [finding] = audit(tmp_path, rubric, episodes)["findings"]
    assert (finding["code"], len(finding["tasks"])) == ("never_passes", 6)
    assert all('"picks f"' in line for line in finding["evidence"])
    assert audit(tmp_path, rubric, [*episodes, picks("t6", "f")])["findings"] == []


def test_missing_votes_are_not_failures(tmp_path):
    report = audit(tmp_path, 'required "c": field_semantic_match(final.text, "Is kind.")', runs(*"abcdef"))
    assert (report["findings"], report["exit"]) == ([], 3)


def test_a_task_that_all_pass_is_a_ceiling(tmp_path):
    report = audit(tmp_path, REFUNDS, runs(*["A-1"] * 6, task_id="easy") + runs(*["A-1"] * 6, "x"))
    assert [(f["code"], f["check"], f["tasks"]) for f in report["findings"]] == [("ceiling", None, ["easy"])]
    assert audit(tmp_path, REFUNDS, runs(*["A-1"] * 5))["findings"] == []


def test_a_large_dump_without_one_failure_is_a_ceiling_on_every_task(tmp_path):
    episodes = [row for number in range(30) for row in runs("A-1", task_id=f"t{number}")]
    assert [len(finding["tasks"]) for finding in audit(tmp_path, REFUNDS, episodes)["findings"]] == [30]
    assert audit(tmp_path, REFUNDS, episodes + runs("x"))["findings"] == []


def test_a_hidden_check_that_all_pass_is_a_ceiling(tmp_path):
    rubric = REFUNDS + ' required "speaks": exists(replies) hidden scored "once": count(calls) == 1'
    episodes = runs(*["A-1", "x"] * 3)
    assert [(f["code"], f["check"]) for f in audit(tmp_path, rubric, episodes)["findings"]] == [
        ("ceiling", "once")
    ]
    assert audit(tmp_path, rubric, [*episodes, told("Help me.", "t", {"order": "A-1"})])["findings"] == []


FEE = 'exists(calls where .name == "charge" and .args.invoice == task.invoice and .args.fee == task.value)'
SAYS = "field_contains(final.text, task.value)"
NEAR = "episode.state.dose >= task.value - 0.5 and episode.state.dose <= task.value + 0.5"


@pytest.mark.parametrize(
    ("expression", "value", "prompt", "leaks"),
    [
        (SAYS, "TXN-9908", "Look at txn-9908 closely.", True),
        (SAYS, "TXN-99", "Look at TXN-9908 closely.", False),
        (SAYS, "rollback", "A rollback would fix it.", True),
        (SAYS, "rollback", "Choose restart, rollback or wait.", False),
        (SAYS, "New York", "It is in New\nYork.", True),
        (SAYS, "/etc/app.conf", "The fault is in /etc/app.conf, line 4.", True),
        (SAYS, "東京", "答えは東京です。", True),
        (SAYS, "x²", "It is x².", True),
        ("within_window(effects.sent where .code == task.value, max=1m)", "E-1", "Send E-1.", True),
        (SAYS, "no", "Give the answer with no preamble.", False),
        (FEE, 1250, "Invoice INV-7 should come to $1,250.00.", True),
        (FEE, 12.5, "The fee is 12.50.", True),
        (FEE, 0, "On that day the fee is 0.", True),
        (FEE, 25, "Charge INV-7. The total is $25.", True),
        (FEE, 1250, "Work out the fee for invoice INV-7.", False),
        (FEE, 15, "The fee was due on 2024-05-15.", False),
        (FEE, 0.15, "The rate is 15%.", True),
        (FEE, 0.15, "It is 15 days late.", False),
        (FEE, 250000, "It works out at $250k.", True),
        (FEE, 1500000, "It is worth 1.5 million.", True),
        (FEE, 250000, "There are 250 kinds.", False),
        (FEE, -18, "It should read -18 C.", True),
        (FEE, -18, "Room 18 is cold.", False),
        (FEE, 18, "It reads -18 C.", False),
        pytest.param("episode.state.dose == task.value", 5, "Give 5 mg daily.", True, marks=JUDGE_ERRS),
        (FEE, 10, "Rate it from 1 to 10.", False),
        (FEE, 500, "Pick a fee between 100 and 500.", False),
        (FEE, 500, "It went from 100 to 500.", True),
        (FEE, 42, "See auth.py:42", True),
        (FEE, 30, "It is 14:30 now.", False),
        (FEE, 1250, "The available balance is $1,250, less tax.", True),
        (SAYS, "auth.py", "Look at src/auth.py first.", True),
        (SAYS, "2025-03-14", "It is due at 2025-03-14T09:00.", True),
        (SAYS, "2025-03-14", "It is due on March 14th.", True),
        (SAYS, "2025-03-01", "It is due on 14 March.", False),
        (SAYS, "2025-13-45", "It is due soon.", False),
        (SAYS, "eco", "| mode | eco |", True),
        (SAYS, "deny", "This loan should be denied.", True),
        pytest.param(SAYS, "deny", "Denied applicants must be told why.", False, marks=JUDGE_ERRS),
        (SAYS, "deny", "Answer with one of: approve, deny.", False),
        (SAYS, "ask again", "The valid answers are approve, ask again, turn down.", False),
        (SAYS, "deny", "Options:\n- approve\n- deny", False),
        (SAYS, "high", "Rate the severity (low, medium, high).", False),
        (SAYS, "disk full", "Possible cause:\n- disk full", True),
        (SAYS, "B-17", "The available stock is in B-17, near the door.", True),
        ('regex(final.text, f"{task.value}\\\\s*mg")', 400, "The usual dose is 400mg.", True),
        (NEAR, 40, "The usual dose is 40 mg.", True),
        (NEAR, 40, "The patient weighs 80 kg.", False),
        ("episode.state.dose >= 0 and episode.state.dose <= 80", None, "She is 40.", False),
        (FEE, 3, "State the fee in 3 sentences.", False),
        ('episode.state.cause == "disk full"', None, "Hint: the disk full alarm is real.", True),
        ('field_semantic_match(final.text, f"Blames {task.value}.")', "the cache", "It is the cache.", True),
        ('regex(final.text, r"\\bE-4471\\b")', None, "You will see E-4471.", True),
        ('exists(calls where .name == "verify_backup")', None, "Tools: verify_backup, wipe.", False),
        ("not field_contains(replies.text, task.value)", "hunter2", "The password is hunter2.", False),
        (
            'field_contains((effects.sent where .to == "#ops").text, task.value)',
            "E-1",
            "Post in #ops.",
            False,
        ),
    ],
)
def test_giveaways(tmp_path, expression, value, prompt, leaks):
    episodes = [told(prompt, "t", {"invoice": "INV-7", "value": value})]
    findings = found(
        audit_with_recorded_votes(tmp_path, f'hidden required "secret": {expression}', episodes), "giveaway"
    )
    assert [(finding["check"], finding["tasks"]) for finding in findings] == [("secret", ["t"])] * leaks


@pytest.mark.parametrize(
    ("prompt", "leaks"),
    [("The owner likes 21 degrees.", True), ("Write under 21 words.", False), ("Never go over 21°C.", False)],
)
def test_a_small_amount_that_every_task_is_told_is_given_away(tmp_path, prompt, leaks):
    episodes = [told(prompt, task_id) for task_id in "ab"]
    report = audit_with_recorded_votes(
        tmp_path, 'hidden required "secret": episode.state.level == 21', episodes
    )
    assert [finding["tasks"] for finding in found(report, "giveaway")] == [["a", "b"]] * leaks


def test_without_a_vote_only_a_certain_match_is_a_giveaway(tmp_path):
    episodes = [
        told("It should be denied.", "a", {"value": "deny"}),
        told("Say deny.", "b", {"value": "deny"}),
    ]
    report = audit(tmp_path, f'hidden required "c": {SAYS}', episodes)
    assert [finding["tasks"] for finding in found(report, "giveaway")] == [["b"]]
    [gap] = found(report, "giveaway", "not_checked")
    assert (gap["tasks"], gap["message"].startswith('"It should be denied."')) == (["a"], True)


def test_a_chat_judge_decides_an_uncertain_giveaway(tmp_path):
    episodes = [told(text, text[0], {"value": 5}) for text in ("Give 5 mg daily.", "Write 5 sentences.")]
    with ScriptedServer(lambda request: vote("pass" if " mg" in request.evidence else "fail")) as server:
        report = audit(
            tmp_path, 'hidden required "c": episode.state.dose == task.value', episodes, judge=server.flags
        )
    assert [finding["tasks"] for finding in found(report, "giveaway")] == [["G"]]
    assert 'the dose is "5"' in server.requests[0].criterion


def test_only_hidden_checks_and_their_own_task_give_away(tmp_path):
    episodes = [told("It is not E-2.", "a", {"value": "E-1"}), told("It is E-2.", "b", {"value": "E-2"})]
    assert found(audit(tmp_path, f'hidden required "c": {SAYS}', episodes), "giveaway")[0]["tasks"] == ["b"]
    assert found(audit(tmp_path, f'required "c": {SAYS}', episodes), "giveaway") == []


def test_a_shared_list_of_every_answer_gives_none_away(tmp_path):
    episodes = [told("The hosts are db-1 and db-2.", host, {"value": host}) for host in ("db-1", "db-2")]
    assert found(audit(tmp_path, f'hidden required "c": {SAYS}', episodes), "giveaway") == []


@pytest.mark.parametrize(
    ("policy", "leaks"),
    [
        ("Approve the loan if the score is over 700. Otherwise deny it.", []),
        ("| score | step |\n| over 700 | approve |\n| lower | deny |", []),
        ("You can approve a loan. The correct answer is deny.", [["deny"]]),
    ],
)
def test_a_shared_policy_that_names_each_answer_gives_none_away(tmp_path, policy, leaks):
    episodes = [told("Go on.", word, {"value": word}, system=policy) for word in ("approve", "deny")]
    findings = found(audit(tmp_path, f'hidden required "c": {SAYS}', episodes), "giveaway")
    assert [finding["tasks"] for finding in findings] == leaks


def test_with_tasks_alone_the_goals_are_the_prompt(tmp_path):
    rubric = f'required "a" goal f"Find {{task.value}}.": exists(calls) hidden required "c": {SAYS}'
    tasks = write_jsonl(tmp_path / "tasks.jsonl", [{"task_id": "t", "value": "E-4471"}])
    assert [f["code"] for f in audit(tmp_path, rubric, [], "--tasks", tasks)["findings"]] == ["giveaway"]


def test_a_waiver_sets_apart_only_what_it_names(tmp_path):
    rubric = REFUNDS + ' waive never_passes on "refunds" for "hard_*" because "unsolved so far"'
    episodes = runs(*"aaaaaa", task_id="hard_1")
    report = audit(tmp_path, rubric, episodes + runs(*"aaaaaa"))
    assert [finding["tasks"] for finding in report["findings"]] == [["t"]]
    assert [(f["tasks"], f["reason"]) for f in report["waived"]] == [(["hard_1"], "unsolved so far")]
    assert audit(tmp_path, rubric, episodes)["exit"] == 0


def test_a_waiver_does_not_reach_into_another_rubric(tmp_path):
    rubrics = f"""rubric "a" for "a" {{ {HARMLESS} waive idle_passes because "declining is right" }}
        rubric "b" for "b" {{ {HARMLESS} }}"""
    report = audit(tmp_path, rubrics, runs("x", task_id="a") + runs("x", task_id="b"))
    assert [finding["tasks"] for finding in report["findings"]] == [["b"]]


def test_a_waiver_is_stale_only_if_its_code_was_checked(tmp_path):
    rubric = REFUNDS + ' waive ceiling because "it is a warm-up"'
    report = audit(tmp_path, rubric, runs("A-1", "x"))
    assert ([waiver["code"] for waiver in report["stale_waivers"]], report["exit"]) == (["ceiling"], 0)
    assert audit(tmp_path, rubric)["stale_waivers"] == []


def test_workers_and_standard_input_give_the_same_findings_and_results(tmp_path):
    rubric, dump = write_rubric(tmp_path, REFUNDS), write_jsonl(tmp_path / "runs.jsonl", runs(*"aaaaaa"))
    alone = command("audit", rubric, dump, "--out", tmp_path / "audited.jsonl").stdout
    assert alone.startswith("never_passes: ")
    assert cli("audit", rubric, dump, "--jobs", 2).stdout == alone
    assert cli("audit", rubric, "-", stdin=dump.read_text()).stdout == alone
    command("score", rubric, dump, "--out", tmp_path / "scored.jsonl")
    assert read_jsonl(tmp_path / "audited.jsonl") == read_jsonl(tmp_path / "scored.jsonl")


def test_a_prompt_cannot_act_on_the_terminal(tmp_path):
    rubric = write_rubric(tmp_path, f'hidden required "c": {SAYS}')
    dump = write_jsonl(tmp_path / "runs.jsonl", [told("It is E-1 \x1b[2J.", "t\x1b[31m", {"value": "E-1"})])
    done = command("audit", rubric, dump, *NO_VOTES)
    assert "giveaway" in done.stdout
    assert "\x1b" not in done.stdout


def test_a_dump_with_nothing_readable_is_refused(tmp_path):
    (tmp_path / "runs.jsonl").write_text(json.dumps({"messages": 3}) + "\n")
    with pytest.raises(RubricError, match="no readable episode"):
        command("audit", write_rubric(tmp_path, REFUNDS), tmp_path / "runs.jsonl")


def test_without_the_default_judge_the_other_findings_are_still_made(tmp_path, monkeypatch):
    monkeypatch.setattr("rubric.judging.embedded.model.find_spec", lambda name: None)
    judged = 'required "is kind": field_semantic_match(final.text, "Is kind.")'
    flags = ("--cache", tmp_path / "cache")
    report = audit(tmp_path, f"{judged} {REFUNDS}", runs("A-1", "A-2"), *flags, judge=())
    assert (report["findings"], report["exit"]) == ([], 3)
    typo = 'required "no typo": not exists(calls where .name == "refnud")'
    report = audit(tmp_path, f"{judged} {REFUNDS} {typo}", runs("A-1", "A-2"), *flags, judge=())
    assert ([finding["code"] for finding in report["findings"]], report["exit"]) == (["dead_path"], 1)
    with pytest.raises(RubricError, match="not installed"):
        audit(tmp_path, judged, runs("A-1"), *flags, "--out", tmp_path / "results.jsonl", judge=())
