import datetime
import json

import pytest

from rubric.support.errors import RubricError
from tests.helpers import write_jsonl
from tests.transcripts.helpers import UNKNOWN, column, read, request, said, save, streams
from tests.transcripts.samples import CHAT, EXPECTED


@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("d.csv", 'qid,answer,gold\n007,"Paris, France",42\n8,,\n'),
        (
            "d.csv",
            "\ufeffRun of May, second try\r\n\r\nQID; Answer ;Gold\r\n007;Paris, France;42\r\n;;\r\n8;;\r\n",
        ),
        ("d.txt", "qid\tanswer\tgold\n007\tParis, France\t42\n8\n"),
    ],
)
def test_tables(name, table, tmp_path):
    (tmp_path / name).write_bytes(table.encode())
    (first, second), _ = read(tmp_path / name, "reply=answer", "task_id=qid", "task.gold=gold")
    assert (first.record["task_id"], first.record["task"]) == ("007", {"gold": 42})
    assert column(first, "replies", "text") == ["Paris, France"]
    assert second.empty and second.record["task"] == {}


def test_a_row_with_too_many_cells_affects_only_that_row(tmp_path):
    (tmp_path / "d.csv").write_text("id,reply\n1,Paris, France\n2,Rome\n")
    (broken, whole), _ = read(tmp_path / "d.csv")
    assert (broken.id, broken.source[-2:]) == ("1", ":2") and "3 cells under 2 headers" in broken.reason
    assert column(whole, "replies", "text") == ["Rome"]


def test_paths_into_a_document(tmp_path):
    steps = [{"using": "find", "with": {"q": 1}, "got": "x"}, {"using": "pay", "with": {}, "good": False}]
    item = {"case": {"n": 4}, "out": [{"text": "draft"}, {"text": "final"}], "steps": steps, "won": 1}
    dump = save(tmp_path / "d.json", {"model": "m", "report": {"items": [item]}})
    pairs = [
        "rows=report.items",
        "task_id=case.n",
        "reply=out[*].text",
        "meta.last=out[-1].text",
        "reward=won",
    ]
    [episode], _ = read(
        dump,
        *pairs,
        "calls=steps",
        "calls.name=using",
        "calls.args=with",
        "calls.result=got",
        "calls.ok=good",
    )
    assert [episode.record[key] for key in ("task_id", "model", "meta")] == [
        "4",
        "m",
        {"last": "final", "reward": 1},
    ]
    assert column(episode, "replies", "text") == ["draft", "final"]
    assert [(call["name"], call["args"], call["ok"]) for call in streams(episode)["calls"]] == [
        ("find", {"q": 1}, True),
        ("pay", {}, False),
    ]


def test_messages_of_the_users_own_shape(tmp_path):
    dump = save(
        tmp_path / "d.json",
        {"results": [{"turns": [{"who": "user", "says": "a"}, {"who": "bot", "says": "b"}]}]},
    )
    [episode], _ = read(dump, "messages=turns", "messages.role=who", "messages.content=says")
    assert streams(episode)["replies"] == [{"text": "b", "step": 2}]


def test_a_row_that_lacks_a_path_is_reported(tmp_path):
    (_, silent), warnings = read(
        write_jsonl(tmp_path / "d.jsonl", [{"answer": "a"}, {"answr": "b"}]), "reply=answer"
    )
    assert silent.empty and warnings == "a row has no value at `answer`, so it has no `reply`"


def test_a_mapping_adds_to_a_known_format(tmp_path):
    [episode], _ = read(
        write_jsonl(tmp_path / "d.jsonl", [{"messages": CHAT, "extra": {"qid": 5}}]), "task_id=extra.qid"
    )
    assert (episode.record["task_id"], streams(episode)) == ("5", EXPECTED)


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        (["reply"], "is not FIELD=PATH"),
        (["replies=answer"], "did you mean `reply`"),
        (["reply=answr"], "did you mean `answer`"),
        (["reply=answer", "reply=qid"], "two different paths"),
        (["reply=answer", "rows=nowhere"], "`nowhere`"),
    ],
)
def test_errors(pairs, message, tmp_path):
    with pytest.raises(RubricError, match=message):
        read(write_jsonl(tmp_path / "d.jsonl", [{"qid": 1, "answer": "a"}]), *pairs)


def test_parquet(tmp_path):
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    rows = [
        {"id": n, "messages": CHAT, "log": json.dumps(CHAT), "day": datetime.date(2025, 1, 2)}
        for n in range(40)
    ]
    parquet.write_table(pyarrow.Table.from_pylist(rows), tmp_path / "d.parquet")
    for pairs in ([], ["messages=log"]):
        episodes, _ = read(tmp_path / "d.parquet", *pairs)
        assert [streams(episode) for episode in episodes] == [EXPECTED] * 40
        assert (episodes[39].record["id"], episodes[39].record["day"]) == ("39", "2025-01-02")


@pytest.mark.parametrize("pair", ["calls=extra.made", "effects=extra.done"])
def test_calls_and_effects_add_to_a_known_format(pair, tmp_path):
    extra = {"made": [{"name": "rm"}], "done": {"removed": [{"path": "a"}]}}
    row = {"prompt": "Tidy up.", "completion": "Done.", "extra": extra}
    [episode], warnings = read(write_jsonl(tmp_path / "d.jsonl", [row]), pair)
    assert (column(episode, "replies", "text"), warnings) == (["Done."], "")
    assert column(episode, "calls", "name") == ["rm"] or list(episode.effects) == ["removed"]


def test_the_calls_of_several_turns_make_one_list(tmp_path):
    turns = [{"calls": [{"name": "a"}, {"name": "b"}]}, {"calls": None}, {}, {"calls": [{"name": "c"}]}]
    [episode], warnings = read(write_jsonl(tmp_path / "d.jsonl", [{"turns": turns}]), "calls=turns[*].calls")
    assert (column(episode, "calls", "name"), warnings) == (["a", "b", "c"], "")


def test_a_message_may_be_a_pair_of_role_and_text(tmp_path):
    dump = write_jsonl(tmp_path / "d.jsonl", [{"log": [["user", "Hi."], ["assistant", "Hello."]]}])
    [episode], _ = read(dump, "messages=log")
    assert column(episode, "replies", "text") == ["Hello."]


@pytest.mark.parametrize(
    ("words", "ok"),
    [
        ([True, 1, "Yes", "success"], True),
        ([False, 0, "0", "No", "failed", "ERROR", "timed out"], False),
        ([500, "partly"], UNKNOWN),
    ],
)
def test_a_calls_outcome_in_the_users_own_words(words, ok, tmp_path):
    made = [{"name": "rm", "result": "x", "how": word} for word in words]
    [episode], _ = read(save(tmp_path / "d.json", {"made": made}), "calls=made", "calls.ok=how")
    assert column(episode, "calls", "ok") == [ok] * len(words)


def test_a_misspelt_path_inside_calls_is_reported(tmp_path):
    rows = [{"made": [{"name": "ls"}]}, {"made": [{"name": "rm", "fault": "locked"}]}, {"made": []}]
    path = save(tmp_path / "d.json", rows)
    assert "`fualt` finds no `calls.error`" in read(path, "calls=made", "calls.error=fualt")[1]
    assert read(path, "calls=made", "calls.error=fault")[1] == ""


_REMOVAL = said("assistant", "Done.", tool_calls=[request("rm")])
_DIALOGUE = json.dumps([said("user", "Hi."), said("assistant", "Hello.")])


@pytest.mark.parametrize(
    ("answer", "reply", "names"),
    [
        ({"choices": [{"message": _REMOVAL}]}, "Done.", ["rm"]),
        (json.dumps({"choices": [{"message": _REMOVAL}]}), "Done.", ["rm"]),
        (json.dumps(_REMOVAL), json.dumps(_REMOVAL), [UNKNOWN]),
        (_DIALOGUE, _DIALOGUE, []),
        ([{"text": "Done."}, {"toolUse": {"name": "rm", "input": {}}}], "Done.", ["rm"]),
        ('{"type": "phone_call"}', '{"type": "phone_call"}', []),
        ('{"role": "user", "text": "x"}', '{"role": "user", "text": "x"}', []),
    ],
)
def test_a_reply_may_be_a_whole_response(answer, reply, names, tmp_path):
    [episode], _ = read(save(tmp_path / "d.json", {"answer": answer}), "reply=answer")
    assert (column(episode, "replies", "text"), column(episode, "calls", "name")) == ([reply], names)
