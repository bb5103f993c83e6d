"""The adapter for litellm. No other module imports it, or handles its responses and exceptions.

litellm's public `acompletion` prices and logs each call, which nearly doubles a call's CPU time and so limits
the call rate. `complete` skips that wrapper through private parts of litellm, so pyproject.toml bounds its
version, and `load_litellm` checks that they are still there.
"""

import asyncio
import gc
import inspect
import os
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from types import ModuleType
from typing import Any
from uuid import uuid4

from rubric.judging.chat.responses import (
    ChatCompletion,
    ChatReply,
    ErrorResponse,
    RequestFailure,
    failure_inside_success,
    parse_body,
)
from rubric.support.display import one_line
from rubric.support.errors import RubricError
from rubric.support.jsontext import Json, JsonObject

# By default, importing litellm downloads tables and reads any `.env` that it finds.
_OFFLINE_IMPORT = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_MODE": "PRODUCTION",
}
_MAX_CAUSES = 20
_RETRY_HEADERS = ("retry-after", "retry-after-ms")
_MAPPING_OPTIONS = ("drop_params", "additional_drop_params", "allowed_openai_params")
_NOT_IN_BODY = ("api_key", "timeout", "max_retries", "extra_headers", "stream")


@dataclass(frozen=True, slots=True)
class ResolvedModel:
    """How litellm resolves a model's name. It finds some providers' keys and addresses only later."""

    name: str
    provider: str
    api_base: str | None
    uses_openai_client: bool
    api_key: str | None = field(repr=False)


@cache
def load_litellm() -> ModuleType:
    """Import litellm. Raises RubricError if it is missing, or lacks something that this module uses."""
    for name, value in _OFFLINE_IMPORT.items():
        os.environ.setdefault(name, value)
    gc_was_enabled = gc.isenabled()
    gc.disable()
    try:
        import litellm
    except ImportError as error:
        raise RubricError(f"cannot import litellm: {error}", "install rubric's dependencies again") from None
    finally:
        if gc_was_enabled:
            gc.enable()
    litellm.suppress_debug_info = True
    # litellm builds each call in a thread, and drops it there if the run is interrupted.
    warnings.filterwarnings("ignore", r"coroutine '\w+\.a\w*completion\w*' was never awaited")
    module: ModuleType = litellm
    _check_compatible(module)
    return module


def _check_compatible(litellm: ModuleType) -> None:
    try:
        unwrapped = inspect.unwrap(litellm.main.acompletion)
        if unwrapped is litellm.main.acompletion or not inspect.iscoroutinefunction(unwrapped):
            raise TypeError("`acompletion` does not wrap a coroutine function")
        _with_logging_object(litellm, {"model": "openai/probe", "messages": []})
        _has_callbacks(litellm)
        _describe_failure(litellm, Exception())
    except Exception as error:
        raise RubricError(
            f"this version of litellm is not supported: {one_line(str(error), 200)}",
            "install rubric's dependencies again, to get a supported version of litellm",
        ) from None


def resolve(model: str, api_base: str | None) -> ResolvedModel | None:
    litellm = load_litellm()
    try:
        name, provider, api_key, address = litellm.get_llm_provider(model, api_base=api_base)
    except litellm.BadRequestError:
        return None
    uses_openai_client = provider == "openai" or provider in litellm.openai_compatible_providers
    return ResolvedModel(name, provider, address, uses_openai_client, api_key)


def is_provider(prefix: str) -> bool:
    """`provider_list` lacks some of the providers that litellm defines in JSON."""
    return prefix in load_litellm().provider_list or resolve(f"{prefix}/unlisted-model", None) is not None


async def complete(
    arguments: Mapping[str, object], deadline_seconds: float
) -> ChatCompletion | RequestFailure:
    """Make one request with these arguments of `litellm.acompletion`."""
    litellm = load_litellm()
    # litellm drops or garbles an error inside a 200, but shows the body to `logger_fn`.
    bodies: list[object] = []
    arguments = {**arguments, "logger_fn": lambda call: bodies.append(call.get("original_response"))}
    try:
        # litellm's own timeout restarts with every byte, so a very slow response would never end.
        async with asyncio.timeout(deadline_seconds):
            if _has_callbacks(litellm):
                response = await litellm.acompletion(**arguments)
            else:
                response = await _unwrapped_call(litellm, arguments)
    except Exception as error:
        failure = _describe_failure(litellm, error)
        return failure if failure.response else _failure_in(bodies) or failure
    usage = getattr(response, "usage", None)
    return _failure_in(bodies) or ChatCompletion(
        _read_choice(response.choices[0]) if response.choices else None,
        getattr(usage, "prompt_tokens", None) or 0,
        getattr(usage, "completion_tokens", None) or 0,
        getattr(response, "service_tier", None),
    )


async def rehearse(arguments: Mapping[str, object]) -> RequestFailure | None:
    """Have litellm validate a request without sending it."""
    litellm = load_litellm()
    try:
        await _unwrapped_call(litellm, {**arguments, "mock_response": "ok"})
    except Exception as error:
        return _describe_failure(litellm, error)
    return None


def body_parameters(name: str, provider: str, arguments: Mapping[str, object]) -> JsonObject:
    """The settings among these arguments, as litellm would write them in an OpenAI request."""
    litellm = load_litellm()
    own = {*litellm.utils.all_litellm_params, "model", *_NOT_IN_BODY} - {*_MAPPING_OPTIONS}
    settings = {key: value for key, value in arguments.items() if key not in own}
    mapped = litellm.get_optional_params(model=name, custom_llm_provider=provider, **settings)
    extra = mapped.pop("extra_body", None) or {}
    return {key: value for key, value in {**mapped, **extra}.items() if key not in _NOT_IN_BODY}


async def _unwrapped_call(litellm: ModuleType, arguments: Mapping[str, object]) -> Any:
    return await inspect.unwrap(litellm.main.acompletion)(**_with_logging_object(litellm, arguments))


def _failure_in(bodies: list[object]) -> RequestFailure | None:
    parsed: Iterator[Json] = (parse_body(body) for body in bodies if isinstance(body, str))
    return next(filter(None, map(failure_inside_success, parsed)), None)


def _has_callbacks(litellm: ModuleType) -> bool:
    """Whether the host program registered callbacks, which only the public `acompletion` runs."""
    return bool(litellm.callbacks or litellm.success_callback or litellm.failure_callback)


def _with_logging_object(litellm: ModuleType, arguments: Mapping[str, object]) -> dict[str, object]:
    """Add what the skipped wrapper would have passed to the function inside it."""
    logging_object, prepared = litellm.utils.function_setup(
        "acompletion", litellm.utils.Rules(), datetime.now(), **arguments, litellm_call_id=str(uuid4())
    )
    return {**prepared, "litellm_logging_obj": logging_object}


def _read_choice(choice: Any) -> ChatReply:
    extras = getattr(choice.message, "provider_specific_fields", None) or {}
    refused = getattr(choice.message, "refusal", None) or extras.get("refusal")
    text = choice.message.content if isinstance(choice.message.content, str) else ""
    return ChatReply(text, "content_filter" if refused else choice.finish_reason)


def _describe_failure(litellm: ModuleType, error: Exception) -> RequestFailure:
    causes = list(_causes(error))
    response = next((_read_response(cause) for cause in causes if _is_named(cause, "HTTPStatusError")), None)
    connect_errors = (str(cause) for cause in causes if _is_named(cause, "ConnectError", "ClientConnector"))
    return RequestFailure(
        message=str(error).partition("Traceback (most recent call last)")[0],
        status=response.status if response else getattr(error, "status_code", None),
        response=response,
        context_exceeded=isinstance(error, litellm.ContextWindowExceededError),
        content_refused=isinstance(error, litellm.ContentPolicyViolationError),
        package_missing=any(isinstance(cause, ImportError) for cause in causes),
        timed_out=any(_is_named(cause, "Timeout") for cause in causes),
        connect_error=next(connect_errors, None),
    )


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(_MAX_CAUSES):
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__


def _is_named(error: BaseException, *names: str) -> bool:
    """Match public exception classes by name, since providers use httpx, httpx2, aiohttp or their own SDK."""
    return any(name in kind.__name__ for kind in type(error).__mro__ for name in names)


def _read_response(status_error: Any) -> ErrorResponse:
    response = status_error.response
    try:
        body = str(response.text)
    except (AttributeError, RuntimeError):
        body = ""
    headers = {name: response.headers[name] for name in _RETRY_HEADERS if name in response.headers}
    return ErrorResponse(response.status_code, parse_body(body), headers)
