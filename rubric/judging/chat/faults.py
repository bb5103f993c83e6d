"""Classifies a failed request: its fault code, and whether to retry or stop.

The run stops on a status or an error code that no single question can cause. A 403, or a match in the error's
text, only leads to a probe, because gateways refuse individual transcripts and error messages quote them.
"""

import os
import re
from dataclasses import replace

from rubric.judging.chat.reply import REFUSED
from rubric.judging.chat.responses import ErrorResponse, RequestFailure
from rubric.judging.chat.retry_hints import error_details, requested_wait
from rubric.judging.profile import ChatModel
from rubric.judging.voter import (
    BAD_KEY,
    BAD_REQUEST,
    EVIDENCE_TOO_LONG,
    UNAVAILABLE,
    UNKNOWN_MODEL,
    UNREACHABLE,
    CallResult,
    CallUsage,
    Fault,
    Remedy,
)
from rubric.support.display import one_line
from rubric.support.redaction import REDACTED, is_secret_name

# The error codes of OpenAI, Anthropic, Gemini and litellm's proxy. They come with 400, 422 and 429.
_NO_CREDIT_CODE = re.compile(
    r"insufficient_quota|credit_balance_exhausted|billing_error|budget_exceeded"
    r"|\w+_(spend|usage|hard)_limit_(exceeded|reached)"
)
_BAD_KEY_CODES = {"invalid_api_key", "API_KEY_INVALID", "API_KEY_EXPIRED", "expired_key"}
# litellm reports its own errors as 500, and gateways pass on a provider's message without its code.
_NO_KEY = re.compile(
    r"missing .{0,30}(key|credentials)|api_key client option|set \w+_key\b"
    r"|(api.)?key (not valid|(has )?expired)|(expired|invalid|incorrect) (api.)?key",
    re.I,
)
_NO_MODEL = re.compile(
    r"provider not provided|(invalid|unknown) model|model.{0,80}(not found|not exist)", re.I
)
_NO_CREDIT = re.compile(
    r"insufficient_quota|credit balance is too low|API usage limits|budget has been exceeded|ExceededBudget",
    re.I,
)
_TOO_LONG = re.compile(r"context.(length|size|window)|prompt is too long", re.I)
_OVER_THE_RATE_LIMIT = re.compile(r"request too large", re.I)
_LITELLM_PREFIX = re.compile(r"^(?:(?:litellm\.)?\w*(?:Error|Exception|Timeout)\s*[:-]\s*)+")
# This advice is for programs that call litellm themselves.
_LITELLM_ADVICE = re.compile(r"\s*To drop (?:these|unsupported).*", re.DOTALL)


def failed_call(failure: RequestFailure, model: ChatModel) -> CallResult:
    """Classify a failure. Unsent requests are free, as are errors returned before the model started."""
    detail = failure_detail(failure, model)
    if response := failure.response:
        fault = _from_response(failure, response, model, detail)
        return CallResult(fault, None if response.inside_success and response.status >= 500 else CallUsage())
    fault = _without_response(failure, model, detail)
    if fault.remedy == "stop":
        return CallResult(fault, sent=False)
    return CallResult(fault, CallUsage() if fault.code == UNREACHABLE else None)


def _from_response(failure: RequestFailure, response: ErrorResponse, model: ChatModel, detail: str) -> Fault:
    status, codes = response.status, _error_codes(response)
    judge = f"the judge `{model.model}`"
    if status == 402 and "retry-after" in response.headers:
        # OpenRouter's answer when the requests in flight have reserved all the credit.
        return _throttled(response, model, detail)
    if status == 402 or any(map(_NO_CREDIT_CODE.fullmatch, codes)):
        return _no_credit(model, detail)
    if status == 401 or codes & _BAD_KEY_CODES:
        return _bad_key(model, detail)
    if status == 404:
        return _unknown_model(model, detail)
    if status == 429 and _OVER_THE_RATE_LIMIT.search(failure.message):
        reason = f"the evidence is too long for {judge}: one request exceeds its limit on tokens a minute"
        return Fault(EVIDENCE_TOO_LONG, reason, "none", detail)
    if status == 429:
        return _throttled(response, model, detail)
    too_long = status in (400, 422) and _TOO_LONG.search(" ".join([failure.message, *codes]))
    if status == 413 or too_long or failure.context_exceeded:
        return _too_long(model, detail)
    if status != 403 and (failure.content_refused or codes & {"content_filter", "content_policy_violation"}):
        return _refused(detail)
    if status >= 500 or status in (408, 409, 425):
        remedy: Remedy = "slow_down" if status == 529 else "retry"
        return Fault(UNAVAILABLE, f"{judge} failed (HTTP {status})", remedy, detail, requested_wait(response))
    suspicion = _suspicion(failure, model, detail)
    return Fault(
        BAD_REQUEST, f"{judge} rejected the request (HTTP {status})", "none", detail, suspicion=suspicion
    )


def _throttled(response: ErrorResponse, model: ChatModel, detail: str) -> Fault:
    judge = f"the judge `{model.model}`"
    fault = Fault(
        UNAVAILABLE,
        f"{judge} is throttled (HTTP {response.status})",
        "slow_down",
        detail,
        requested_wait(response),
    )
    # Gemini asks for a wait of seconds even when the quota is by the day.
    if any("PerDay" in str(each.get("violations")) for each in error_details(response)):
        return replace(fault, reason=f"{judge} has used its quota for the day", remedy="stop")
    if _NO_CREDIT.search(str(response.body)):
        return replace(fault, remedy="none", suspicion=_no_credit(model, detail))
    return fault


def _suspicion(failure: RequestFailure, model: ChatModel, detail: str) -> Fault | None:
    if _NO_CREDIT.search(failure.message):
        return _no_credit(model, detail)
    if failure.status == 403 or _NO_KEY.search(failure.message):
        return _bad_key(model, detail)
    return _unknown_model(model, detail) if _NO_MODEL.search(failure.message) else None


def _error_codes(response: ErrorResponse) -> set[str]:
    codes = [response.error.get("code"), response.error.get("type")]
    codes += [each.get(key) for each in error_details(response) for key in ("reason", "error_code")]
    return {code for code in codes if isinstance(code, str)}


def _without_response(failure: RequestFailure, model: ChatModel, detail: str) -> Fault:
    judge = f"the judge `{model.model}`"
    if failure.timed_out:
        return Fault(UNAVAILABLE, f"{judge} did not answer in time", "retry")
    if failure.connect_error is not None:
        detail = printable_detail(failure.connect_error, model)
        return Fault(UNREACHABLE, f"{judge} cannot be reached", "retry", detail)
    if failure.status in (401, 403) or _NO_KEY.search(failure.message):
        return _bad_key(model, detail)
    if failure.status == 404 or (failure.status == 400 and _NO_MODEL.search(failure.message)):
        return _unknown_model(model, detail)
    if failure.context_exceeded:
        return _too_long(model, detail)
    if failure.content_refused:
        return _refused(detail)
    if failure.status == 400 or failure.package_missing:
        return Fault(BAD_REQUEST, f"litellm cannot send this request to {judge}", "stop", detail)
    remedy: Remedy = "slow_down" if failure.status == 429 else "retry"
    return Fault(UNAVAILABLE, f"{judge} dropped the connection or sent a broken response", remedy, detail)


def _too_long(model: ChatModel, detail: str) -> Fault:
    return Fault(EVIDENCE_TOO_LONG, f"the evidence is too long for the judge `{model.model}`", "none", detail)


def _refused(detail: str) -> Fault:
    return Fault(REFUSED, "the judge refused to answer", "ask_again", detail)


def _no_credit(model: ChatModel, detail: str) -> Fault:
    reason = f"the account behind the judge `{model.model}` has no credit, or has spent its budget"
    return Fault(BAD_KEY, reason, "stop", detail)


def _bad_key(model: ChatModel, detail: str) -> Fault:
    variable = f"`{model.api_key_env}`" if model.api_key_env else "the provider's key variable"
    reason = f"the key for the judge `{model.model}` is missing or was refused"
    return Fault(BAD_KEY, reason, "stop", detail, advice=f"check {variable}")


def _unknown_model(model: ChatModel, detail: str) -> Fault:
    advice = "check `--judge`, which reads PROVIDER/MODEL, and `--api-base`, which often ends in `/v1`"
    return Fault(UNKNOWN_MODEL, f"the judge `{model.model}` was not found", "stop", detail, advice=advice)


def failure_detail(failure: RequestFailure, model: ChatModel) -> str:
    return printable_detail(_LITELLM_ADVICE.sub("", _LITELLM_PREFIX.sub("", failure.message)), model)


def printable_detail(text: str, model: ChatModel) -> str:
    """Shorten a provider's message, and hide the environment's keys, which may have no recognisable shape."""
    for name, value in os.environ.items():
        is_secret = name == model.api_key_env or is_secret_name(name) or name.upper().endswith("_KEY")
        if is_secret and len(value.strip()) >= 6:
            text = text.replace(value.strip(), REDACTED)
    return one_line(text, 300)
