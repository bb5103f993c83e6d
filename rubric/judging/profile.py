"""Judge profiles: the TOML files in judges/, a user's own, or a bare model name."""

import tomllib
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from rubric.inputs.text import read_text
from rubric.judging.prices import price_entry
from rubric.support.errors import RubricError, nearest, suggest
from rubric.support.jsontext import JsonObject
from rubric.support.redaction import is_secret_name
from rubric.support.resources import JUDGES

DEFAULT_JUDGE = "local"

Price = Annotated[float, Field(ge=0, allow_inf_nan=False)]
# The engine sets these itself; a profile that set them could bypass the caps or the vote count.
_RESERVED_PARAMS = {
    *("messages", "n", "stream", "max_retries", "num_retries", "fallbacks", "mock_response"),
    *("max_completion_tokens", "base_url"),
}


class _StrictModel(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, defer_build=True)


class ChatModel(_StrictModel):
    """The settings of one chat model. docs/judges.md describes each."""

    model: str = Field(min_length=1)
    api_base: str | None = Field(default=None, pattern=r"^https?://")
    api_key_env: str | None = Field(default=None, pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")
    temperature: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    max_tokens: int = Field(default=2048, ge=1)
    timeout: float = Field(default=120, gt=0, allow_inf_nan=False)
    response_format: Literal["text", "json_object", "json_schema"] = "text"
    max_input_chars: int | None = Field(default=None, ge=1)
    requests_per_minute: int | None = Field(default=None, ge=1)
    tokens_per_minute: int | None = Field(default=None, ge=1)
    input_price: Price | None = None
    output_price: Price | None = None
    params: JsonObject = {}

    @field_validator("params")
    @classmethod
    def _only_provider_params(cls, params: JsonObject) -> JsonObject:
        for name in params:
            if is_secret_name(name):
                raise ValueError(f"`{name}` is a credential; name its variable in `api_key_env`")
            if name in _RESERVED_PARAMS or name in cls.model_fields:
                raise ValueError(f"`{name}` cannot be set here")
        return params

    @model_validator(mode="after")
    def _both_prices(self) -> Self:
        if (self.input_price is None) != (self.output_price is None):
            raise ValueError("`input_price` and `output_price` go together")
        return self


class Profile(_StrictModel):
    """The settings of a judge. A chat judge with several `models` is a panel."""

    kind: Literal["chat", "entailment"] = "chat"
    votes: int | None = Field(default=None, ge=1)
    concurrency: int | None = Field(default=None, ge=1)
    requests_per_minute: int | None = Field(default=None, ge=1)
    tokens_per_minute: int | None = Field(default=None, ge=1)
    retries: int = Field(default=5, ge=0, le=20)
    retry_wait: float = Field(default=0.5, ge=0, le=60)
    prompt: str | None = None
    models: list[ChatModel] = []
    settings: JsonObject = {}
    """For `kind = "entailment"`; the embedded judge validates it."""
    fitted: JsonObject = {}
    """Weights from `rubric calibrate --fit`. The embedded judge validates them too."""
    path: Path | None = None
    """The file that this was read from. Relative paths in it start at its folder."""

    @field_validator("votes")
    @classmethod
    def _odd(cls, votes: int | None) -> int | None:
        if votes is not None and votes % 2 == 0:
            raise ValueError("it must be odd")
        return votes


def load_profile(judge: str | None, api_base: str | None = None) -> Profile:
    """The profile that `--judge` and `--api-base` name."""
    name = judge or DEFAULT_JUDGE
    path = _profile_file(name)
    profile = _read(path) if path else Profile(models=[ChatModel(model=_model_name(name, api_base))])
    if api_base is None:
        return profile
    if profile.kind != "chat":
        raise RubricError(
            "`--api-base` needs a chat model, and the embedded judge has no server",
            "name the server's model, as in `--judge openai/NAME`",
        )
    models = [model.model_copy(update={"api_base": api_base}) for model in profile.models]
    return profile.model_copy(update={"models": models})


def _built_in_profiles() -> dict[str, Path]:
    return {path.stem: path for path in JUDGES.glob("*.toml")}


def _model_name(name: str, api_base: str | None) -> str:
    """A name with no provider is one that litellm lists, or one on the user's OpenAI-compatible server."""
    if "/" in name or price_entry(name):
        return name
    if api_base is not None:
        return f"openai/{name}"
    close = nearest(name, _built_in_profiles())
    raise RubricError(
        f"unknown judge `{name}`",
        f"did you mean `{close}`?" if close else f"put the model's provider first, as in `openai/{name}`",
    )


def _profile_file(name: str) -> Path | None:
    built_in = _built_in_profiles()
    if not name.lower().endswith(".toml"):
        return built_in.get(name)
    path = Path(name).expanduser()
    if not path.exists():
        close = nearest(path.stem, built_in)
        raise RubricError(
            f"the judge profile `{name}` does not exist",
            f"for the profile that ships with rubric, write `--judge {close}`" if close else None,
        )
    return path


def _read(path: Path) -> Profile:
    try:
        table = tomllib.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise RubricError(f"the judge profile `{path}` is not TOML: {error}") from None
    if table.get("kind", "chat") == "chat":
        table = _expand_panel(table, path)
    elif stray := sorted(table.keys() & {"models", "prompt"}):
        raise RubricError(f"in the judge profile `{path}`: `{stray[0]}` is only for a chat judge")
    try:
        return Profile.model_validate({**table, "path": path})
    except ValidationError as error:
        raise _profile_error(path, error) from None


def _expand_panel(table: JsonObject, path: Path) -> JsonObject:
    """Copy the top-level model settings into each member of `models` that does not set its own."""
    # A rate limit at the top is for all the models together.
    per_model = ChatModel.model_fields.keys() - Profile.model_fields.keys()
    shared = {key: value for key, value in table.items() if key in per_model}
    members = table.get("models", [{}])
    if ("model" in table) == ("models" in table) or not members or not isinstance(members, list):
        raise RubricError(
            f"the judge profile `{path}` needs either `model` or a list of `models`",
            'write `model = "openai/NAME"`, or `models = ["openai/NAME", "anthropic/NAME"]` for a panel',
        )
    if stray := sorted(table.keys() & {"fitted", "settings"}):
        raise RubricError(f'in the judge profile `{path}`: `{stray[-1]}` is only for `kind = "entailment"`')
    models = [shared | (member if isinstance(member, dict) else {"model": member}) for member in members]
    return {key: value for key, value in table.items() if key not in shared} | {"models": models}


def _profile_error(path: Path, error: ValidationError) -> RubricError:
    first = error.errors(include_input=False)[0]
    key = next((part for part in reversed(first["loc"]) if isinstance(part, str)), "")
    where = f"in the judge profile `{path}`"
    if first["type"] != "extra_forbidden":
        why = first["msg"].removeprefix("Value error, ")
        subject = "" if key == "models" else f"bad `{key}`: "
        return RubricError(f"{where}: {subject}{why[:1].lower()}{why[1:]}")
    known = {*Profile.model_fields, *ChatModel.model_fields} - {"path"}
    if is_secret_name(key) and nearest(key, known) not in ("max_tokens", "tokens_per_minute"):
        return RubricError(f"{where}: `{key}` is a credential", "name its variable in `api_key_env`")
    return RubricError(f"{where}: unknown key `{key}`", suggest(key, known))
