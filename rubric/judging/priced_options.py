"""How a profile's `params` change the price of a call."""

from rubric.support.jsontext import JsonObject

# These only steer what the model writes.
GENERATION_OPTIONS = {
    *("seed", "stop", "top_p", "top_k", "min_p", "logit_bias", "logprobs", "top_logprobs", "temperature"),
    *("presence_penalty", "frequency_penalty", "repetition_penalty", "repeat_penalty"),
    *("reasoning_effort", "thinking", "enable_thinking", "verbosity"),
    *("output_config", "chat_template_kwargs"),
}
# An option that is not listed here may be billed, so its cost is unknown.
_FREE = {
    *GENERATION_OPTIONS,
    *("user", "metadata", "store", "safety_identifier", "safety_settings", "prompt_cache_key"),
    *("api_version", "organization", "ssl_verify", "extra_headers", "headers"),
    *("aws_region_name", "aws_profile_name", "aws_role_name", "vertex_project", "vertex_location"),
    *("drop_params", "additional_drop_params", "allowed_openai_params", "supports_system_message"),
}
# These add tokens beyond `max_tokens`, further calls or fees, so no price for a token bounds them.
_UNBOUNDED = {
    *("n", "best_of", "max_tokens", "max_completion_tokens", "max_output_tokens", "max_new_tokens"),
    *("n_predict", "num_predict", "prediction", "modalities", "audio"),
    *("tools", "web_search_options", "search_parameters", "plugins"),
    *("model", "models", "model_list", "context_window_fallback_dict", "generationConfig"),
}
_RATE_OPTIONS = {"service_tier", "speed", "inference_geo"}
_STANDARD = {None, "auto", "default", "standard", "standard_only", "global"}
# OpenAI bills its `fast` tier as `priority`.
_TIER_NAMES = {"fast": "priority"}


def unpriced_option(params: JsonObject, entry: JsonObject | None) -> str | None:
    """The first option whose cost is unknown. `entry` is None if the profile has its own prices."""
    for name, value in _options(params):
        if name in _UNBOUNDED:
            return name
        if entry is None or name in _FREE or (name in _RATE_OPTIONS and _choice(value) is None):
            continue
        if name == "service_tier":
            known = all(
                entry.get(f"{side}_cost_per_token{tier_suffix(value)}") for side in ("input", "output")
            )
        else:
            known = name in _RATE_OPTIONS and _choice(value) in entry.get("provider_specific_entry", {})
        if not known:
            return name
    return None


def service_tier(params: JsonObject) -> object:
    return dict(_options(params)).get("service_tier")


def tier_suffix(tier: object) -> str:
    """The ending of this service tier's keys in litellm's price table."""
    name = _choice(tier)
    return f"_{_TIER_NAMES.get(name, name)}" if name else ""


def price_factor(params: JsonObject, entry: JsonObject) -> float:
    """Anthropic multiplies its prices for `speed` and `inference_geo`."""
    factor = 1.0
    for name, value in _options(params):
        if name in ("speed", "inference_geo"):
            factor *= entry.get("provider_specific_entry", {}).get(_choice(value), 1)
    return factor


def _options(params: JsonObject) -> list[tuple[str, object]]:
    """litellm merges `extra_body` into the request last."""
    extra = params.get("extra_body")
    own = [(name, value) for name, value in params.items() if name != "extra_body"]
    return own + (list(extra.items()) if isinstance(extra, dict) else [])


def _choice(value: object) -> str | None:
    name = None if value is None else str(value).lower()
    return None if name in _STANDARD else name
