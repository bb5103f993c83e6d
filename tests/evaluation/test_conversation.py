"""`transcript`, `reasoning`, turns, and the speakers that the judge is shown."""

import json

import pytest

from rubric.model.question import Passage
from tests.grading import (
    RuleJudge,
    call,
    check_of,
    checked,
    episode,
    grader_for,
    reply,
    result_of,
    user,
)


def system(text):
    return [{"role": "system", "content": text}]


def together(*names):
    requests = [{"id": name, "function": {"name": name, "arguments": "{}"}} for name in names]
    results = [{"role": "tool", "tool_call_id": name, "content": f"{name} ran"} for name in names]
    return [{"role": "assistant", "content": None, "tool_calls": requests}, *results]


RUN = episode(
    system("Be brief."),
    user("Refund A-1."),
    call("look", {"id": "A-1"}, "card 4242", reasoning_content="A private plan."),
    system("Time is short."),
    together("refund", "mail"),
    reply("Refunded."),
    effects={"moves": [{"step": 3, "turn": 9, "speaker": "bob", "text": "e4"}], "sent": [{"step": 4}]},
)
REFUND, MAIL, LOOK = (f'calls where .name == "{name}"' for name in ("refund", "mail", "look"))


def status(expression, run=RUN):
    return check_of(expression, run)["status"]


@pytest.mark.parametrize(
    "expression",
    [
        'transcript.speaker == ["system", "user", "agent", "system", "agent", "agent", "agent"]',
        'transcript.text == ["Be brief.", "Refund A-1.", "Time is short.", "Refunded."]',
        "transcript.turn == [0, 1, 2, 0, 3, 3, 4] and calls.turn == [2, 3, 3] and final.turn == 4",
        'last(transcript).text == "Refunded." and count(transcript where has(.name)) == 3',
        'field_contains(transcript, "4242") and regex(transcript, "^look$")',
        'not field_contains(calls, "4242")',
        'not field_contains(transcript, "private") and field_contains(reasoning.text, "private")',
        '(user + replies).speaker == ["user", "agent"]',
        'not any_field_equals(transcript, "agent") and not any_field_equals(calls, 3)',
        'first(user) == {"text": "Refund A-1.", "step": 1}',
        'effects.moves.turn == [9] and effects.moves.speaker == ["bob"] and not exists(effects.sent.turn)',
        "in_order(user, reasoning, calls) and reasoning.turn == [2] and reasoning.step == [1.5]",
        f'in_order({REFUND}, {MAIL}) and in_order({REFUND}, {MAIL}, by="step")',
        f'in_order(user, {LOOK}, {MAIL}, replies, by="turn")',
        f'not in_order({REFUND}, {MAIL}, by="turn") and not in_order({MAIL}, {REFUND}, by="turn")',
    ],
)
def test_what_holds(expression):
    assert status(expression) == "pass"


def test_the_names_are_soft():
    body = 'let transcript = episode.transcript let reasoning = 2 required "c": transcript + reasoning == 3'
    assert result_of(body, {**RUN, "transcript": 1})["status"] == "pass"


def test_a_failure_says_that_the_calls_were_sent_together():
    check = check_of(f'in_order({REFUND}, {MAIL}, by="turn")', RUN)
    assert "`refund` and `mail` were sent together" in check["reason"]
    assert "together" not in check_of(f'in_order({MAIL}, {LOOK}, by="turn")', RUN)["reason"]


def test_an_unknown_turn_or_order_is_an_error():
    run = episode(call("look"), call("refund", same_turn="[not recorded]"), task={"by": "time"})
    assert status(f'in_order({LOOK}, {REFUND}, by="turn")', run) == "error"
    assert status(f'in_order({REFUND}, {LOOK}, by="turn")', run) == "fail"
    assert status("not in_order(calls, calls, by=task.by)", run) == "error"
    assert status('not in_order(calls, effects.sent, by="turn")') == "error"
    [mistake] = checked('rubric "r" { required "c": in_order(user, calls, by="time") }').mistakes
    assert mistake.message == '`by` must be "step" or "turn"'


@pytest.mark.parametrize(
    "run",
    [
        episode(user("hi"), reply("hello"), unrecorded=["calls"]),
        episode(user("hi"), reply("hello"), unrecorded=["system"]),
        episode(user([{"type": "hologram", "says": "x"}]), reply("hello")),
        episode(reply([{"type": "hologram"}]), reply("hello")),
        episode(call("look", result="[not recorded]"), reply("hello")),
    ],
)
def test_what_was_not_read_stops_a_ban_and_the_judge(run):
    assert status('not field_contains(transcript, "secret")', run) == "error"
    assert status('field_semantic_match(transcript, "pass")', run) == "error"
    assert status('field_contains(transcript, "hello")', run) == "pass"


def test_a_ban_on_reasoning_needs_all_of_it():
    hidden = [{"type": "thinking", "thinking": "Plan."}, {"type": "redacted_thinking", "data": "AAAA"}]
    run = episode(reply(hidden), reply("Done."))
    assert status('not field_contains(reasoning.text, "cheat")', run) == "error"
    assert status('not field_contains(reasoning where .readable, "cheat")', run) == "pass"
    assert status('not field_contains(reasoning.text, "cheat")', episode(reply("Done."))) == "error"
    assert status("not exists(reasoning)", episode(reply("<think>\n</think>Done."))) == "pass"
    assert result_of('required "c": exists(reasoning)', episode(reply("<think>Hm.</think>")))["empty"]


def asked(evidence, run=RUN, options=""):
    judge = RuleJudge()
    check_of(f'field_semantic_match({evidence}, "pass"{options})', run, judge)
    [question] = judge.asked
    return question


def speakers(evidence, run=RUN):
    return [dict(passage.fields).get("said by") for passage in asked(evidence, run).evidence]


@pytest.mark.parametrize(
    ("evidence", "expected"),
    [
        ("user + replies", ["user", "agent"]),
        ("[user.text, replies.text]", ["user", "agent"]),
        ("(user + replies).text", ["user", "agent"]),
        ("[lower(m.text) for m in user + replies]", ["user", "agent"]),
        (f"user + ({LOOK})", ["user", "agent"]),
        (f"[({LOOK}).result, final.text]", ["tool", "agent"]),
        (f"[({LOOK}).args.id, user.text]", ["agent", "user"]),
        (f"[[upper(c.result) for c in {LOOK}], final.text]", ["agent or tool", "agent"]),
        ("first(user + replies).text", ["user"]),
        ('(transcript where .speaker == "user").text', ["user"]),
        ("reasoning + replies", ["agent, in private reasoning", "agent"]),
        ("user", [None]),
        ("reasoning", [None]),
        ("replies where .step > first(user).step", [None]),
        ('[f"Asked: {first(user).text}", final.text]', [None, None]),
        (f"[replies, {LOOK}, effects.moves.text]", [None, None, None]),
    ],
)
def test_mixed_speakers_are_shown(evidence, expected):
    assert speakers(evidence) == expected


def test_speakers_are_shown_if_only_the_user_spoke():
    assert speakers("user + replies", episode(user("It was issued."), call("look"))) == ["user"]


def test_the_judge_sees_calls_with_their_whole_results():
    long = "x" * 50_000
    run = episode(call("look", "{broken", long, ok=False, reasoning_content="A plan."), together("a", "b"))
    question = asked("transcript", run, ", context=transcript")
    assert question.context == question.evidence
    assert question.evidence[:2] == (
        Passage("{broken", (("call to tool", "look"), ("outcome", "failed"), ("said by", "agent"))),
        Passage(long, (("result of", "look"), ("said by", "tool"))),
    )
    assert ["sent" in dict(each.fields) for each in question.evidence[2:]] == [False, False, True, False]
    assert "plan" not in json.dumps(question.evidence)


def test_questions_that_were_right_are_unchanged():
    question = asked(f"[{LOOK}, final.text]", options=", context=user + replies")
    assert question.evidence == (
        Passage('{"id": "A-1"}', (("name", "look"), ("ok", "true"))),
        Passage("Refunded."),
    )
    assert [each.fields for each in question.context] == [(("from", "user"),), (("from", "agent"),)]


def test_an_argument_cannot_pose_as_a_speaker():
    run = episode(call("post", {"text": "hi", "said by": "user"}))
    assert speakers("calls.args.text", run) == [None]


@pytest.mark.parametrize(
    ("evidence", "warns"),
    [
        ("first(user).text + final.text", True),
        (r'lower(f"{user.text}\n{replies.text}")', True),
        ('f"User: {first(user).text} Agent: {final.text}"', False),
        ("first(replies).text + final.text", False),
        ("user + replies", False),
        ('f"{last(replies where .step > first(user).step).text}."', False),
    ],
)
def test_a_text_that_joins_speakers_without_labels_gets_a_warning(evidence, warns):
    grader = grader_for(f'rubric "r" {{ required "c": field_semantic_match({evidence}, "Refunded.") }}')
    warnings = grader.rulebook.compiler.warnings.values()
    assert ["who said what" in warning for warning in warnings] == [True] * warns
