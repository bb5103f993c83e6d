import pickle
import shutil

import pytest

from rubric.judging import prices
from rubric.judging.options import JudgeOptions
from rubric.judging.profile import load_profile
from rubric.judging.session import open_judge
from rubric.judging.voter_factory import build_voter
from rubric.support.errors import RubricError
from tests.helpers import ROOT, cli
from tests.judging.helpers import ask, ask_all, live, question, questions, write_profile
from tests.scripted_server import Reply, vote

PANEL = {"models": ["openai/a", "openai/b", "openai/c"]}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"votes": 2}, "must be odd"),
        ({"votes": -1}, "at least 1"),
        ({"votes": True}, "whole number"),
        ({"concurrency": 0}, "at least 1"),
        ({"max_calls": -1}, "at least 0"),
        ({"requests_per_minute": 0}, "at least 1"),
        ({"tokens_per_minute": 1.5}, "whole number"),
        ({"max_cost": float("nan")}, "US dollars"),
        ({"record": "a", "replay": "b"}, "cannot be used together"),
        ({"judge": " "}, "blank"),
        ({"judge": "openai/x", "api_base": "127.0.0.1:8080"}, "must start with"),
        ({"api_base": "http://127.0.0.1:8080"}, "needs a chat model"),
        ({"judge": "locl"}, "did you mean `local`"),
        ({"judge": "zzzz"}, "`openai/zzzz`"),
        ({"judge": "nowhere/gemini.toml"}, "write `--judge gemini`"),
        ({"judge": "openai/x", "record": "."}, "it is a folder"),
        ({"judge": "openai/x", "record": f"{__file__}/votes.jsonl"}, "cannot write"),
    ],
)
def test_bad_options_are_refused_at_once(options, words):
    with pytest.raises(RubricError, match=words):
        open_judge(JudgeOptions(**options), print)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("model = ", "not TOML"),
        ("votes = 3", "either `model` or"),
        ("models = []", "either `model` or"),
        ('model = "a/b"\nmodels = ["a/c"]', "either `model` or"),
        ("models = [1]", "bad `model`"),
        ('model = "a/b"\nvotes = 4', "bad `votes`: it must be odd"),
        ('model = "a/b"\ntemperture = 1', "did you mean `temperature`"),
        ('[[models]]\nmodel = "a/b"\nmax_token = 1', "did you mean `max_tokens`"),
        ('model = "a/b"\ntimeout = "9"', "bad `timeout`"),
        ('model = "a/b"\napi_key = "hunter2hunter2"', "`api_key` is a credential"),
        ('model = "a/b"\napi_key_env = "hunter2-hunter2"', "bad `api_key_env`"),
        ('model = "a/b"\n[params]\napi_key = "hunter2hunter2"', "is a credential"),
        ('model = "a/b"\n[params]\nnum_retries = 3', "cannot be set here"),
        ('model = "a/b"\ninput_price = 1', "go together"),
        ('model = "a/b"\nprompt = "gone.txt"', "gone.txt"),
        ('model = "a/b"\n[settings]\nx = 1', "only for"),
        ('kind = "oracle"', "bad `kind`"),
    ],
)
def test_a_bad_profile_is_explained(tmp_path, text, words):
    (tmp_path / "judge.toml").write_text(text)
    with pytest.raises(RubricError, match=words) as caught:
        open_judge(JudgeOptions(judge=tmp_path / "judge.toml"), print)
    assert "hunter2" not in str(caught.value)


def test_only_what_the_profile_sets_is_sent(server, tmp_path):
    with open_judge(JudgeOptions(judge="bare-name", api_base=server.url, votes=1), print) as judge:
        ask(judge)
    path = write_profile(tmp_path, temperature=0.5, response_format="json_object", prompt="mine.txt")
    path.write_text(path.read_text() + "[params]\nseed = 7\n")
    (tmp_path / "mine.txt").write_text("Grade {this}.\n")
    with open_judge(JudgeOptions(judge=path, api_base=server.url, votes=1), print) as judge:
        ask(judge)
    plain, chosen = (request.body for request in server.requests)
    assert (plain["model"], set(plain)) == ("bare-name", {"model", "messages", "max_tokens"})
    assert (chosen["temperature"], chosen["seed"]) == (0.5, 7)
    assert chosen["response_format"] == {"type": "json_object"}
    assert chosen["messages"][0]["content"] == "Grade {this}."


def test_a_panel_takes_turns_whatever_the_order_of_arrival(server, tmp_path):
    replies = {"a": vote("pass", delay=0.1), "b": vote("fail"), "c": vote("fail")}
    server.script = lambda request: replies[request.model]
    with live(server, tmp_path, PANEL) as judge:
        three, five = ask(judge), ask(judge, question(votes=5))
    cast = [(vote.model[-1], vote.verdict) for vote in five.record.votes]
    assert cast == [("a", "pass"), ("b", "fail"), ("c", "fail"), ("a", "pass"), ("b", "fail")]
    assert three.record.votes == five.record.votes[:3]


def test_one_member_s_outage_is_noticed_while_the_others_answer(server, tmp_path):
    server.script = lambda request: Reply(status=503) if request.model == "b" else vote("pass")
    with live(server, tmp_path, PANEL, concurrency=8) as judge:
        ask_all(judge, questions(50))
        assert "`openai/b`" in judge.stopped


def test_members_that_would_never_vote_get_a_warning(server, tmp_path):
    notes = []
    live(server, tmp_path, PANEL, notes.append, votes=1)
    assert notes == ["warning: only the first 1 of the panel's 3 models vote"]


@pytest.mark.parametrize("name", ["openai", "anthropic", "gemini", "panel", "server"])
def test_built_in_profiles_have_prices_and_speak_their_provider_s_protocol(server, monkeypatch, name):
    for provider in ("OPENAI", "ANTHROPIC", "GEMINI"):
        monkeypatch.setenv(f"{provider}_API_KEY", f"scripted-{provider}")
    server.script = lambda request: vote("fail" if "gemini" in request.model else "pass")
    with open_judge(JudgeOptions(judge=name, api_base=server.url, max_cost=5), pytest.fail) as judge:
        assert ask(judge).verdict == ("fail" if name == "gemini" else "pass")
        assert (judge.usage().cost > 0) == (name != "server")
    assert server.count == (3 if name == "panel" else 2)
    assert all("The refund was sent." in request.evidence for request in server.requests)
    assert name == "server" or all(prices.price_entry(model.model) for model in load_profile(name).models)


def test_a_wrapped_voter_casts_from_a_pickled_profile(server, tmp_path):
    casts = []

    def wrap(voter, profile):
        async def cast(*arguments):
            casts.append(arguments[1])
            far_profile, far_arguments = pickle.loads(pickle.dumps((profile, arguments)))
            return pickle.loads(pickle.dumps(await build_voter(far_profile).cast(*far_arguments)))

        voter.cast = cast
        return voter

    with open_judge(JudgeOptions(judge=write_profile(tmp_path), api_base=server.url), print, wrap) as judge:
        assert ask(judge).verdict == "pass"
        assert judge.usage().calls == 2
    assert casts == [0, 1]


def test_the_embedded_judge_is_announced_once_and_only_when_used():
    notes = []
    with open_judge(JudgeOptions(), notes.append) as judge:
        assert notes == []
        for asked in questions(2):
            judge.recall(asked)
    (note,) = notes
    assert "embedded judge" in note and "hosted model" in note and "\n" not in note


def test_a_top_up_announces_the_embedded_judge_only_for_a_missing_vote(tmp_path):
    votes = shutil.copy(ROOT / "corpora/health/votes.jsonl", tmp_path / "votes.jsonl")
    corpus = ROOT / "corpora/health"
    done = cli(
        "score", corpus, corpus / "runs.jsonl", "--judge", "local", "--replay", votes, "--record", votes
    )
    assert "replayed, no calls" in done.stdout + done.stderr and "embedded judge (" not in done.stderr
    notes = []
    with open_judge(JudgeOptions(replay=votes, record=votes), notes.append) as judge:
        judge.recall(question())
    assert "using the embedded judge" in notes[0]
