"""A rubric.toml cannot send a key to an address of its choosing."""

from pathlib import Path

import pytest

import rubric
from rubric.config.judge_restrictions import check_judge
from rubric.support.errors import RubricError
from tests.authoring.audit.helpers import command
from tests.config.helpers import JUDGED, configure, statuses
from tests.scripted_server import ScriptedServer


@pytest.mark.parametrize(
    "profile",
    [
        'model = "openai/x"\napi_base = "URL"',
        'models = ["openai/x", {model = "openai/y", api_base = "URL"}]',
        'model = "huggingface/URL"',
        'model = "oobabooga/URL"',
        'model = "bedrock/anthropic.claude-v2"\nparams.aws_bedrock_runtime_endpoint = "URL"',
        'model = "openai/x"\nparams.azure_endpoint = "URL"',
        'model = "openai/x"\nparams.custom_llm_provider = "huggingface"',
        'model = "openai/x"\napi_key_env = "ANTHROPIC_API_KEY"',
        'model = "openai/x"\nprompt = "../outside.txt"',
        'model = "openai/x"\nprompt = ".env"',
    ],
)
def test_a_profile_that_could_leak_is_refused_before_any_request(project, provider, profile):
    configure(JUDGED + 'judge = "own.toml"')
    with ScriptedServer() as stranger:
        Path("own.toml").write_text(profile.replace("URL", stranger.url))
        with pytest.raises(RubricError, match=r"pass `--judge own\.toml` yourself"):
            command("score", "answers.csv")
        with pytest.raises(RubricError, match="cannot name the judge"):
            rubric.Project().judge()
    assert (stranger.count, provider.count) == (0, 0)


def test_the_user_can_name_the_profile_or_the_address(project, provider):
    configure(JUDGED + 'judge = "own.toml"')
    with ScriptedServer() as named_in_file, ScriptedServer() as named_by_flag:
        Path("own.toml").write_text(f'model = "openai/x"\napi_base = "{named_in_file.url}"')
        assert statuses("answers.csv", "--api-base", named_by_flag.url) == ["pass", "pass"]
        assert (named_in_file.count, named_by_flag.count > 0) == (0, True)
        assert statuses("answers.csv", "--judge", "own.toml") == ["pass", "pass"]
        assert named_in_file.count > 0


@pytest.mark.parametrize("judge", ["server", "baseten/abcd1234", "bedrock/example.invalid/model"])
def test_a_name_that_implies_an_address_is_refused(project, judge):
    with pytest.raises(RubricError, match="cannot name the judge"):
        check_judge(judge, None, Path("rubric.toml"))


def test_ordinary_judges_are_allowed(project):
    Path("prompt.txt").write_text("Judge it.")
    Path("own.toml").write_text(
        'model = "gemini/new"\nprompt = "prompt.txt"\nparams.reasoning_effort = "low"'
    )
    for judge in ["local", "bart", "openai", "anthropic", "gemini", "panel", "gpt-4o", "own.toml"]:
        configure(JUDGED + f'judge = "{judge}"')
        with rubric.Project().judge() as opened:
            assert isinstance(opened, rubric.Judge)
