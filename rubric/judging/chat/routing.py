"""Decides which provider a model's requests go to, and with which key.

litellm sends `OPENAI_API_KEY` to an OpenAI-compatible provider that has no key of its own, and sends such a
provider's requests to OpenAI if it has no address. Both are prevented here.
"""

import os
from dataclasses import dataclass, field

from rubric.judging import prices
from rubric.judging.chat import client
from rubric.judging.profile import ChatModel
from rubric.judging.voter import BAD_KEY, UNKNOWN_MODEL, Fault
from rubric.support.redaction import redact

# The OpenAI client requires a key, even for a server that needs none.
_NO_KEY = "none"
_OPENAI_ITSELF = {"openai", "custom_openai", "aiohttp_openai", "text-completion-openai"}
# litellm lists these as OpenAI-compatible, but finds their credentials by other means, and never OpenAI's.
_OWN_CREDENTIALS = {"azure_ai", "cometapi", "xai"}
# Asking litellm about these starts a login.
_LOGS_IN = {"chatgpt", "github_copilot"}
_UNLISTED = "unlisted-model"


@dataclass(frozen=True, slots=True)
class Route:
    """`model` is the name to give litellm, and `name` the one that the server is sent.

    `borrows_from_openai` says that litellm would use OpenAI's key or address where this provider has none.
    """

    model: str
    provider: str
    name: str
    borrows_from_openai: bool = False
    own_key: str | None = field(default=None, repr=False)


def find_route(model: ChatModel) -> Route | Fault:
    """Imports litellm, unless the model's name starts with `openai/`."""
    name = _with_provider(model)
    prefix, slash, rest = name.partition("/")
    if slash and prefix in _OPENAI_ITSELF | _LOGS_IN:
        return Route(name, prefix, rest)
    if (found := client.resolve(name, model.api_base)) is None:
        if slash and client.is_provider(prefix):
            return Route(name, prefix, rest)
        reason = f"the judge `{model.model}` was not found: its name starts with no known provider"
        advice = "write `--judge PROVIDER/MODEL`, or give the address of its server in `--api-base`"
        return Fault(UNKNOWN_MODEL, reason, "stop", advice=advice)
    # litellm reaches some of Azure's models through its OpenAI client.
    provider = prefix if slash and found.provider == "openai" else found.provider
    borrows = found.uses_openai_client and provider not in _OPENAI_ITSELF | _OWN_CREDENTIALS
    if borrows and not found.api_base:
        reason = f"the judge `{model.model}` has no address"
        return Fault(UNKNOWN_MODEL, reason, "stop", advice="give it in `--api-base`")
    return Route(name, provider, found.name, borrows, found.api_key)


def missing_named_key(model: ChatModel) -> Fault | None:
    """Checks `api_key_env`, which needs no slow import."""
    if model.api_key_env and not os.environ.get(model.api_key_env, "").strip():
        return _missing_key(model, f"set `{model.api_key_env}`")
    return None


def api_key(model: ChatModel, route: Route) -> str | Fault | None:
    """The key to send. None lets litellm read the provider's usual variable."""
    if model.api_key_env:
        return os.environ[model.api_key_env].strip()
    if route.provider in _OPENAI_ITSELF:
        return _NO_KEY if endpoint(model) and not os.environ.get("OPENAI_API_KEY") else None
    if not route.borrows_from_openai:
        return None
    own_key = route.own_key or os.environ.get(f"{route.provider.upper()}_API_KEY", "")
    if own_key.strip():
        return own_key.strip()
    if endpoint(model):
        return _NO_KEY
    return _missing_key(model, f"set the key variable of `{route.provider}`, or name one in `api_key_env`")


def endpoint(model: ChatModel) -> str | None:
    """The base URL for the cache key, without credentials. None is the provider's default."""
    prefix, slash, _ = model.model.partition("/")
    provider = prefix if slash else prices.price_entry(model.model).get("litellm_provider", "openai")
    variables = (f"{provider.upper()}_{name}" for name in ("BASE_URL", "API_BASE"))
    address = model.api_base or next(filter(None, map(os.environ.get, variables)), None)
    return redact(address).rstrip("/") if address else None


def _with_provider(model: ChatModel) -> str:
    """A name with no known provider, such as `Qwen/Qwen3-8B`, goes to `api_base` as it is."""
    prefix, slash, _ = model.model.partition("/")
    if provider := model.params.get("custom_llm_provider"):
        return model.model if prefix == provider else f"{provider}/{model.model}"
    if model.api_base is None or (slash and prefix in _OPENAI_ITSELF | _LOGS_IN):
        return model.model
    if client.is_provider(prefix) if slash else client.resolve(model.model, model.api_base):
        return model.model
    # litellm recognises the addresses of some providers, whose own keys then apply.
    host = client.resolve(_UNLISTED, model.api_base)
    return f"{host.provider if host else 'openai'}/{model.model}"


def _missing_key(model: ChatModel, advice: str) -> Fault:
    return Fault(BAD_KEY, f"the key for the judge `{model.model}` is missing", "stop", advice=advice)
