import pytest

from rubric.support.errors import RubricError
from rubric.transcripts.builder import native_row
from tests.grading import check_of
from tests.helpers import write_jsonl
from tests.transcripts.helpers import answered, called, read, said

TALK = [said("user", "tidy up"), said("assistant", "Done.")]
PARTS_OF_A_TRACE = [
    (
        "points to other rows",
        [{"id": "a", "parentId": None, "messages": TALK}, {"id": "b", "parentId": "a", "tool": "rm"}],
    ),
    (
        "points to other rows",
        [{"span_id": 1, "tool": "rm"}, {"span_id": 2, "parents": [1], "messages": TALK}],
    ),
    ("is shared", [{"id": name, "traceId": "t", "messages": TALK} for name in "ab"]),
    ("are not episodes", [{"event": "llm", "messages": TALK}, *[{"event": "exec", "line": "rm a"}] * 2]),
]


@pytest.mark.parametrize(("why", "rows"), PARTS_OF_A_TRACE)
def test_the_parts_of_an_unknown_trace_are_not_episodes(why, rows, tmp_path):
    dump = write_jsonl(tmp_path / "d.jsonl", rows)
    with pytest.raises(RubricError, match=why) as refusal:
        read(dump)
    assert "--format native" in refusal.value.help
    assert len(read(dump, format="native")[0]) == len(rows)


def test_in_a_folder_such_a_file_stays_in_the_denominator(tmp_path):
    write_jsonl(tmp_path / "a.jsonl", [{"messages": TALK}])
    write_jsonl(tmp_path / "b.jsonl", PARTS_OF_A_TRACE[0][1])
    (_, refused), _ = read(tmp_path)
    assert "parts of a trace" in refused.reason


@pytest.mark.parametrize(
    "rows",
    [
        [{"id": name, "trace_id": name, "span_id": "s" + name, "messages": TALK} for name in "ab"],
        [{"id": name, "parent_run_id": "sweep-1", "messages": TALK} for name in "ab"],
        [{"type": kind, "messages": TALK} for kind in ("easy", "hard", "odd")],
        [{"type": "header", "suite": "x"}, {"type": "run", "messages": TALK}],
    ],
)
def test_episodes_that_only_mention_a_trace_or_a_type_are_read(rows, tmp_path):
    assert len(read(write_jsonl(tmp_path / "d.jsonl", rows))[0]) == len(rows)


def test_an_unknown_producer_may_keep_its_calls_anywhere(tmp_path):
    row = {"trajectory_format": "acme-agent-2", "messages": TALK}
    assert check_of("not exists(calls)", row)["status"] == "error"
    assert check_of("exists(replies)", row)["status"] == "pass"
    assert (
        check_of("count(calls) == 1", row | {"messages": [called("ls"), answered("a")]})["status"] == "pass"
    )
    [forced], _ = read(write_jsonl(tmp_path / "d.jsonl", [row]), format="native")
    assert check_of("not exists(calls)", native_row(forced))["status"] == "pass"


@pytest.mark.parametrize(
    "fields", [{"schema_version": "1.2"}, {"format": "chat"}, {"answer_format": "iso-8601"}]
)
def test_a_users_own_version_or_format_is_no_producer(fields):
    assert check_of("not exists(calls)", {**fields, "messages": TALK})["status"] == "pass"


def test_a_log_of_successive_requests_gets_a_warning(tmp_path):
    def logged(messages, text):
        return {
            "request": {"messages": messages},
            "response": {"choices": [{"message": said("assistant", text)}]},
        }

    first, second = logged(TALK[:1], "Done."), logged([*TALK, said("user", "thanks")], "Bye.")
    assert "continues the conversation" in read(write_jsonl(tmp_path / "d.jsonl", [first, second]))[1]
    assert read(write_jsonl(tmp_path / "d.jsonl", [first, first]))[1] == ""
