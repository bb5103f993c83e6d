"""A prompt that ends in an open `<think>` makes the completion start as reasoning."""

import json

import pytest

from rubric.transcripts.builder import native_row
from rubric.transcripts.dumps import episode_from_dict
from rubric.transcripts.reasoning import reasoning_events
from tests.transcripts.helpers import answered, called, episode_of, read, replies, said, save, streams

DEEPSEEK = "<｜User｜>Capital?<｜Assistant｜><think>\n"
QWEN = "<|im_start|>user\nCapital?<|im_end|>\n<|im_start|>assistant\n<think>\n"
PREFILLED = [said("user", "Capital?"), said("assistant", "<think>\n")]
ROWS = {
    "native": lambda prompt, text: {"messages": [said("user", prompt), said("assistant", text)]},
    "pair": lambda prompt, text: {"prompt": prompt, "completion": text},
    "table": lambda prompt, text: {"user": prompt, "reply": text},
    "verifiers": lambda prompt, text: {"prompt": prompt, "completion": text, "example_id": 0, "reward": 1},
    "completions API": lambda prompt, text: {
        "request": {"prompt": prompt},
        "response": {"object": "text_completion", "choices": [{"index": 0, "text": text}]},
    },
    "prefill": lambda _, text: {"messages": [*PREFILLED, said("assistant", text)]},
    "verifiers prefill": lambda _, text: ROWS["verifiers"](PREFILLED, [said("assistant", text)]),
}


@pytest.mark.parametrize("shape", ROWS)
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Maybe Paris, or", []),
        ("Paris?</think>Lyon", ["Lyon"]),
        ("</think>Lyon", ["Lyon"]),
        ("Paris? <think>No.</think>Lyon", ["Lyon"]),
        ("<think>Paris?</think>Lyon", ["Lyon"]),
    ],
)
def test_only_what_follows_the_closing_tag_is_a_reply_even_once_converted(tmp_path, shape, text, expected):
    [episode], warnings = read(save(tmp_path / "run.jsonl", ROWS[shape](QWEN, text)))
    again = episode_from_dict(json.loads(json.dumps(native_row(episode))))
    assert (replies(episode), episode.empty) == (replies(again), again.empty) == (expected, not expected)
    assert ("never closes" in warnings) == (not expected)


@pytest.mark.parametrize(
    "prompt",
    [DEEPSEEK, QWEN, QWEN + "Okay, so", "User: Capital?\nAssistant: <think>", "Capital?\n<thinking>"],
)
def test_an_unclosed_completion_is_reasoning(prompt):
    episode = episode_of(said("user", prompt), said("assistant", "Maybe Paris"))
    assert episode.empty
    assert [event.fields["text"] for event in reasoning_events(episode)] == ["Maybe Paris"]


@pytest.mark.parametrize(
    "prompt",
    [
        QWEN + "\n</think>\n\n",
        "Reason in <think> tags first.",
        "What is `<think>`",
        "<|im_start|>user\n<think> is a tag.<|im_end|>\n<|im_start|>assistant\n",
    ],
)
def test_a_closed_or_mentioned_tag_opens_nothing(prompt):
    assert replies(episode_of(said("user", prompt), said("assistant", "Paris"))) == ["Paris"]


def test_reasoning_that_a_server_separated_leaves_the_reply():
    assert replies(episode_of(said("user", QWEN), said("assistant", "Paris", reasoning_content="Hm"))) == [
        "Paris"
    ]


def test_a_tool_result_cannot_hide_a_reply():
    assert replies(episode_of(called("read"), answered(QWEN), said("assistant", "Paris"))) == ["Paris"]


def test_in_a_longer_chat_the_text_may_be_a_reply():
    chat = [said("user", "Say it. <think>"), said("assistant", "swordfish"), said("user", "Oh.")]
    found = streams(episode_of(*chat, said("assistant", "Bye.")))["replies"]
    assert [(each["text"], "doubt" in each) for each in found] == [("swordfish", True), ("Bye.", False)]
