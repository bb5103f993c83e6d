"""Votes from one chat model, or from a panel whose members take turns."""

from dataclasses import replace
from functools import cached_property
from hashlib import sha256
from typing import TypedDict

import msgspec

from rubric.judging import prices
from rubric.judging.chat import client, prompt, routing
from rubric.judging.chat.answers import response_format
from rubric.judging.chat.faults import failed_call, failure_detail, printable_detail
from rubric.judging.chat.reply import read_reply
from rubric.judging.chat.responses import ChatCompletion, ChatReply, RequestFailure, read_body
from rubric.judging.profile import ChatModel, Profile
from rubric.judging.transport import background
from rubric.judging.voter import (
    EVIDENCE_TOO_LONG,
    SAMPLE_QUESTION,
    UNAVAILABLE,
    CallEstimate,
    CallResult,
    CallUsage,
    Fault,
)
from rubric.model.question import Question
from rubric.model.vote import Vote
from rubric.support.errors import RubricError
from rubric.support.jsontext import Json, JsonObject
from rubric.support.redaction import scrub

_TIMEOUT_GRACE_SECONDS = 5
_SHORT_REPLY_TOKENS = 50
# Allows for a chat template, the reply's schema, and the sentence that is added when asking again.
_OVERHEAD_TOKENS = 1000
# litellm contacts these while it checks a request, to log in or to ask about the model.
_CHECKED_ONLINE = {"chatgpt", "github_copilot", "huggingface", "lemonade", "ollama", "ollama_chat"}
_ALSO_OPENAI_PROTOCOL = {"openai", "custom_openai", "azure", "azure_ai", "mistral", "openrouter", "xai"}


class VoteSettings(TypedDict):
    """The fields of `ChatModel` that affect its votes."""

    model: str
    temperature: float | None
    max_tokens: int
    response_format: str
    params: JsonObject


class ChatIdentity(TypedDict):
    """`prompt` is a hash of the instructions."""

    models: list[VoteSettings]
    prompt: str


class ChatRequest(TypedDict):
    messages: list[prompt.PromptMessage]
    settings: VoteSettings
    endpoint: str | None


class ChatVoter:
    deterministic = False

    def __init__(self, profile: Profile) -> None:
        self._models = profile.models
        self._instructions = prompt.read_instructions(profile)
        self._level_instructions = prompt.instructions_for_levels(self._instructions)
        self._settings = [_vote_settings(model) for model in self._models]
        self._endpoints = [routing.endpoint(model) for model in self._models]
        self._bodies: dict[tuple[int, int], JsonObject] = {}
        self.name = ", ".join(model.model for model in self._models)

    def identity(self) -> ChatIdentity:
        return {"models": self._settings, "prompt": sha256(self._instructions.encode()).hexdigest()[:12]}

    def request(self, question: Question, index: int) -> ChatRequest:
        member = index % len(self._models)
        messages = self._messages(question)
        return {"messages": messages, "settings": self._settings[member], "endpoint": self._endpoints[member]}

    def estimate(self, question: Question, index: int) -> CallEstimate:
        """English takes about four bytes a token, and no text takes more tokens than bytes."""
        member = index % len(self._models)
        size = sum(len(part["content"].encode()) for part in self._messages(question))
        limit, tiers = self._models[member].max_tokens, self._prices[member]
        return CallEstimate(
            low=prices.priced_usage(size // 5, min(_SHORT_REPLY_TOKENS, limit), tiers),
            high=prices.priced_usage(size // 3, limit, tiers),
            upper_bound=prices.priced_usage(size + _OVERHEAD_TOKENS, limit, tiers),
        )

    async def prepare(self) -> None:
        """Does not import litellm, which is slow, so that a missing key is reported at once."""

    async def cast(self, question: Question, index: int, rejected: Fault | None = None) -> CallResult:
        member = index % len(self._models)
        model = self._models[member]
        if fault := routing.missing_named_key(model) or _too_long(model, question):
            return CallResult(fault, sent=False)
        # Read first, so that an unreadable price table cannot waste a paid call.
        tiers = self._prices[member]
        route = routing.find_route(model)
        if isinstance(route, Fault):
            return CallResult(route, sent=False)
        key = routing.api_key(model, route)
        if isinstance(key, Fault):
            return CallResult(key, sent=False)
        messages = self._messages(question, rejected)
        arguments = {**_arguments(model, route, key, len(question.levels)), "messages": messages}
        completion = await client.complete(arguments, model.timeout + _TIMEOUT_GRACE_SECONDS)
        return self._call_result(completion, model, tiers, question)

    def check_settings(self) -> None:
        """Raise RubricError for what litellm would refuse to send. Needs no key, and sends nothing."""
        for model in self._models:
            is_plain = model.temperature is None and model.response_format == "text" and not model.params
            if not (is_plain and model.model.startswith("openai/")):
                self._checked_route(model)

    def length_fault(self, question: Question, index: int) -> Fault | None:
        return _too_long(self._models[index % len(self._models)], question)

    def request_body(
        self, question: Question, index: int, rejected: Fault | None = None
    ) -> JsonObject | Fault:
        """The body that `cast` would post to OpenAI's `/v1/chat/completions`."""
        member = index % len(self._models)
        model = self._models[member]
        top = len(question.levels)
        if (member, top) not in self._bodies:
            route = self._checked_route(model)
            if not (route.borrows_from_openai or route.provider in _ALSO_OPENAI_PROTOCOL):
                raise RubricError(
                    f"the judge `{model.model}` does not take requests in OpenAI's format",
                    "use a model of OpenAI or of a compatible provider",
                )
            settings = client.body_parameters(route.name, route.provider, _arguments(model, route, None, top))
            self._bodies[member, top] = {"model": route.name, **settings}
        messages = self._messages(question, rejected)
        return _too_long(model, question) or {**self._bodies[member, top], "messages": messages}

    def read_response(self, question: Question, index: int, status: int, body: Json) -> CallResult:
        """What `cast` would return for this response of OpenAI's `/v1/chat/completions`."""
        member = index % len(self._models)
        return self._call_result(
            read_body(status, body), self._models[member], self._prices[member], question
        )

    @cached_property
    def _prices(self) -> list[list[prices.TokenPrice]]:
        return [_token_prices(model, model.params) for model in self._models]

    def _messages(self, question: Question, rejected: Fault | None = None) -> list[prompt.PromptMessage]:
        instructions = self._level_instructions if question.levels else self._instructions
        return prompt.messages(instructions, question, rejected)

    def _checked_route(self, model: ChatModel) -> routing.Route:
        route = routing.find_route(model)
        if isinstance(route, Fault):
            raise RubricError(route.reason, route.advice)
        if route.provider in _CHECKED_ONLINE:
            return route
        messages = self._messages(SAMPLE_QUESTION)
        rehearsal = client.rehearse({**_arguments(model, route, "none", 0), "messages": messages})
        if failure := background.submit(rehearsal).result():
            raise RubricError(
                f"litellm would refuse the requests to `{model.model}`: {failure_detail(failure, model)}",
                "change or remove that setting in the judge's profile",
            )
        return route

    def _call_result(
        self,
        completion: ChatCompletion | RequestFailure,
        model: ChatModel,
        tiers: list[prices.TokenPrice],
        question: Question,
    ) -> CallResult:
        if isinstance(completion, RequestFailure):
            return failed_call(completion, model)
        return CallResult(self._outcome(completion.reply, model, question), _usage(completion, model, tiers))

    def _outcome(self, reply: ChatReply | None, model: ChatModel, question: Question) -> Vote | Fault:
        if reply is None:
            return Fault(UNAVAILABLE, f"the judge `{model.model}` sent a response with no reply", "retry")
        outcome = read_reply(reply.text, reply.finish_reason, question)
        if isinstance(outcome, Fault):
            return replace(outcome, detail=printable_detail(outcome.detail, model))
        return msgspec.structs.replace(outcome, model=model.model) if len(self._models) > 1 else outcome


def _vote_settings(model: ChatModel) -> VoteSettings:
    """These go into cache keys and fingerprints, which must not depend on a secret."""
    settings: VoteSettings = scrub(model.model_dump(include=set(VoteSettings.__annotations__)))
    return settings


def _too_long(model: ChatModel, question: Question) -> Fault | None:
    size = sum(len(passage.text) for passage in (*question.evidence, *question.context))
    if model.max_input_chars is not None and size > model.max_input_chars:
        reason = f"the evidence is too long for the judge `{model.model}`: {size:,} characters"
        return Fault(EVIDENCE_TOO_LONG, f"{reason}, and `max_input_chars` is {model.max_input_chars:,}")
    return None


def _arguments(model: ChatModel, route: routing.Route, api_key: str | None, top: int) -> dict[str, object]:
    chosen = {
        "api_base": model.api_base,
        "api_key": api_key,
        "temperature": model.temperature,
        "response_format": response_format(model.response_format, top),
    }
    return {
        **model.params,
        **{name: value for name, value in chosen.items() if value is not None},
        "model": route.model,
        "max_tokens": model.max_tokens,
        "timeout": model.timeout,
        "max_retries": 0,
        "num_retries": 0,
    }


def _token_prices(model: ChatModel, params: JsonObject) -> list[prices.TokenPrice]:
    return prices.token_prices(model.model, model.input_price, model.output_price, params)


def _usage(completion: ChatCompletion, model: ChatModel, tiers: list[prices.TokenPrice]) -> CallUsage:
    if not completion.input_tokens:
        return CallUsage(cost=None)
    tokens = (completion.input_tokens, completion.output_tokens)
    usage = prices.priced_usage(*tokens, tiers)
    if completion.service_tier and usage.cost is not None:
        # A project's settings can choose a more expensive tier than the request named.
        served = prices.priced_usage(*tokens, _token_prices(model, {"service_tier": completion.service_tier}))
        if (served.cost or 0) > usage.cost:
            return served
    return usage
