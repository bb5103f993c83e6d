"""What a release stored opens whole, and its votes are not paid for again."""

import json
import shutil

import jsonschema
import pytest

import rubric
from rubric.judging.embedded.voter import EmbeddedVoter
from rubric.judging.profile import load_profile
from rubric.judging.storage.cache import VoteCache
from rubric.judging.storage.keys import cache_key
from tests.helpers import read_jsonl, write_jsonl
from tests.release.releases import FROZEN, with_corrected_steps
from tests.release.snapshots import verdict, without_additions, without_prose
from tests.scripted_server import ScriptedServer

pytestmark = pytest.mark.slow


def assert_holds(present, released):
    assert without_additions(present, released) == released


def recorded_votes(path):
    return {record["question"]: record for record in read_jsonl(path)[1:]}


def assert_votes_are_from(path, results):
    """Each result has the verdict and the votes that the votes file holds, under the file's judge."""
    records = recorded_votes(path)
    for result in results:
        [judgement] = result.checks[0].judgements
        record = records[judgement.question]
        assert (result.status, result.judge_hash) == (record["verdict"], read_jsonl(path)[0]["fingerprint"])
        assert [(vote.verdict, vote.reason, vote.quote) for vote in judgement.votes] == [
            (vote["verdict"], vote["reason"], vote.get("quote", "")) for vote in record["votes"]
        ]


def test_the_embedded_judge_s_cache_opens_whole(release, tmp_path):
    """Its votes are those of one model and one version of the rules, so they hit for that judge alone."""
    folder = shutil.copytree(release.stored / "embedded-cache", tmp_path / "cache")
    header, *records = read_jsonl(release.stored / "votes.jsonl")
    done = release.cli(
        f"score corpora/incident corpora/incident/runs.jsonl --cache {folder} --max-calls 0 --json",
        {"HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"},
    )
    is_same_judge = header["settings"] == EmbeddedVoter(load_profile("local")).identity()
    faults = [fault["code"] for fault in json.loads(done.stdout)["faults"]]
    assert faults == ([] if is_same_judge else ["cap_reached"])

    def passages(record, key):
        return [(each["text"], sorted(each.get("fields", {}).items())) for each in record.get(key, [])]

    cache = VoteCache(folder, lambda *warning: pytest.fail(str(warning)))
    for record in records:
        question = {key: passages(record, key) for key in ("evidence", "context")}
        question |= {"levels": record["levels"]} if record.get("levels") else {}
        vote = cache.get(cache_key({**header["settings"], "criterion": record["criterion"], **question}, 0))
        assert vote.compact() == record["votes"][0]
    cache.close()
    assert records


def test_a_chat_judge_s_cache_still_hits(release):
    """The profile's address is part of the cache key. With no call allowed and no key, it is never used."""
    with rubric.Judge(
        release.stored / "chat.toml", cache=release.stored / "chat-cache", max_calls=0
    ) as judge:
        assert_votes_are_from(release.stored / "chat-votes.jsonl", release.ask_questions(judge))


def test_the_cache_of_format_1_still_hits(release, tmp_path):
    cache = shutil.copytree(FROZEN / "cache-1", tmp_path / "cache")
    with rubric.Judge(release.work / "questions/chat.toml", cache=cache, max_calls=0) as judge:
        results = {result.id: result for result in release.ask_questions(judge)}
    # The other questions had a failed vote, which this cache does not hold.
    assert_votes_are_from(FROZEN / "votes-1.jsonl", [results[id] for id in ("capital", "refund", "isolated")])


@pytest.mark.parametrize("name", ["votes-1.jsonl", "votes-1-embedded.jsonl", "chat-votes.jsonl"])
def test_votes_replay_under_another_prompt(release, tmp_path, name):
    path = FROZEN / name if "-1" in name else release.stored / name
    (tmp_path / "prompt.txt").write_text("An improved prompt.")
    (tmp_path / "judge.toml").write_text('model = "openai/local-model"\nprompt = "prompt.txt"\n')
    with (
        ScriptedServer() as server,
        rubric.Judge(tmp_path / "judge.toml", api_base=server.url, replay=path) as judge,
    ):
        results = release.ask_questions(judge)
    assert server.count == 0
    assert len(results) == len(recorded_votes(path))
    assert_votes_are_from(path, results)


def test_the_votes_command_reads_format_1(release):
    for name in ("votes-1.jsonl", "votes-1-embedded.jsonl"):
        shutil.copy(FROZEN / name, release.work)
    report = json.loads(release.cli("votes votes-1.jsonl votes-1-embedded.jsonl --json").stdout)
    assert_holds(report, {"n": 6, "only_in_first": 0, "only_in_second": 0, "pass_to_fail": 2})


def test_episodes_are_converted_without_loss(release):
    shutil.copy(FROZEN / "episodes-1.jsonl", release.work)
    done = release.cli("convert episodes-1.jsonl stored/episodes.jsonl")
    stored = read_jsonl(FROZEN / "episodes-1.jsonl") + read_jsonl(release.stored / "episodes.jsonl")
    assert_holds([json.loads(line) for line in done.stdout.splitlines()], stored)


def test_converted_episodes_get_the_released_verdicts(release):
    case = release.manifest["rubrics"]["language"] | {"dump": "stored/episodes.jsonl"}
    with rubric.Judge(replay=release.stored / "votes.jsonl") as judge:
        results = release.score(judge=judge, **case)
    for result, released in zip(results, release.expected("verdicts")["language"], strict=True):
        assert verdict(result) == with_corrected_steps(released, result)


def test_results_open_whole(release):
    for path in (FROZEN / "results-1.jsonl", release.stored / "before.jsonl"):
        for row in read_jsonl(path):
            result = rubric.Result.model_validate(row)
            assert result.to_dict() == row
            assert row["id"] in result.explain()


def test_explain_reads_results_of_format_1(release):
    shutil.copy(FROZEN / "results-1.jsonl", release.work)
    done = release.cli("explain results-1.jsonl hasty-01-0 --json")
    assert_holds(json.loads(done.stdout), read_jsonl(FROZEN / "results-1.jsonl")[0])


def test_scoring_again_gives_the_stored_results(release):
    done = release.cli("score support/before.rubric support/before.jsonl --replay stored/votes.jsonl -o -")
    stored = without_prose(read_jsonl(release.stored / "before.jsonl"))
    assert_holds([json.loads(line) for line in done.stdout.splitlines()], stored)


def test_report_reads_results_and_retractions_of_format_1(release):
    for name in ("results-1.jsonl", "retractions-1.toml"):
        shutil.copy(FROZEN / name, release.work)
    row = read_jsonl(FROZEN / "results-1.jsonl")[0]
    gates = row | {"model": "m1", "task_id": "gates_north"}
    write_jsonl(
        release.work / "reruns.jsonl",
        [
            gates | {"id": "first", "meta": {"harness": "v1"}},
            gates | {"id": "rerun", "meta": {"harness": "v2"}},
            row | {"id": "ep-7"},
            row | {"id": "8"},
        ],
    )
    done = release.cli("report results-1.jsonl reruns.jsonl --retractions retractions-1.toml --json")
    report = json.loads(done.stdout)
    assert report["episodes"] == 5
    assert [(each["reason"], each["replaced_by"], each["episodes"]) for each in report["retractions"]] == [
        ("The prompt ended with another task's goal.", "the rerun with harness v2", 1),
        ("The simulator dropped the third gate.", None, 2),
    ]


def test_a_stored_sheet_overrides_the_judge(release):
    with rubric.Judge(replay=release.stored / "votes.jsonl", labels=release.stored / "sheet.csv") as judge:
        results = release.score(judge=judge, **release.manifest["rubrics"]["support"])
    judgements = [each for result in results for check in result.checks for each in check.judgements]
    assert {(each.overridden, each.verdict, each.judge_verdict) for each in judgements} == {
        (True, "fail", "pass"),
        (True, "fail", "fail"),
    }


def test_the_sheet_of_format_1_overrides_and_corrects(release):
    shutil.copy(FROZEN / "labels-1.csv", release.work)
    (release.work / "shop.rubric").write_text("""rubric "shop" {
      required "refunds": field_semantic_match(replies.text, "says that it was refunded")
      scored "does not refund": not field_semantic_match(replies.text, "says that it was refunded")
    }""")
    texts = [*(f"refunded {n}" for n in range(4)), *["promised"] * 3, "=1+1 é", "no", "no"]
    write_jsonl(
        release.work / "runs.jsonl",
        [
            {"id": f"e{n}", "model": f"m{n % 2}", "messages": [{"role": "assistant", "content": text}]}
            for n, text in enumerate(texts)
        ],
    )
    # The votes file has none of these questions, so every verdict is a label's.
    with rubric.Judge(replay=release.stored / "votes.jsonl", labels=release.work / "labels-1.csv") as judge:
        results = release.score("shop.rubric", "runs.jsonl", judge)
    assert [result.status for result in results] == ["pass"] * 4 + ["fail"] * 6
    write_jsonl(release.work / "shop.jsonl", [result.to_dict() for result in results])
    report = json.loads(release.cli("label shop.jsonl --labels labels-1.csv --json").stdout)
    assert [check["labelled"] for check in report["checks"]] == [10, 10]


@pytest.mark.parametrize(
    ("schema", "patterns"),
    [
        ("episode", ["episodes*.jsonl"]),
        ("result", ["results*.jsonl", "before.jsonl", "after.jsonl"]),
        ("votes", ["*votes*.jsonl"]),
    ],
    ids=["episode", "result", "votes"],
)
def test_the_schemas_accept_stored_files(release, schemas, schema, patterns):
    validator = jsonschema.Draft202012Validator(schemas[schema])
    for folder in (FROZEN, release.stored):
        rows = [row for pattern in patterns for path in folder.glob(pattern) for row in read_jsonl(path)]
        assert rows
        assert [error.message for row in rows for error in validator.iter_errors(row)] == []


@pytest.mark.parametrize(
    ("name", "version", "command"),
    [
        ("episodes-1.jsonl", b'"format":1', "convert {}"),
        ("results-1.jsonl", b'"format":1', "explain {} hasty-01-0"),
        ("votes-1.jsonl", b'"format":1', "votes {}"),
        ("labels-1.csv", b",1", "label stored/before.jsonl --labels {}"),
        ("retractions-1.toml", b"format = 1", "report stored/before.jsonl --retractions {}"),
    ],
    ids=["episodes", "results", "votes", "labels", "retractions"],
)
def test_a_later_format_is_refused(release, name, version, command):
    (release.work / f"later-{name}").write_bytes(
        (FROZEN / name).read_bytes().replace(version, version + b"00")
    )
    done = release.cli(command.format(f"later-{name}"))
    assert done.returncode == 2
    assert "upgrade" in done.stderr.lower()
