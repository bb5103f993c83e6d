"""Reads the rollouts that Prime Intellect's verifiers saves in `results.jsonl` and `traces.jsonl`."""

from collections import Counter
from collections.abc import Iterator
from typing import cast
from weakref import WeakKeyDictionary

from rubric.inputs.values import InputRow
from rubric.model.native_row import NativeRow
from rubric.support.jsontext import Json, JsonObject
from rubric.transcripts.fields import (
    BadRowError,
    as_id,
    as_map,
    as_text,
    decode_if_json,
    dig,
    first_of,
    non_null,
    short_fields,
)
from rubric.transcripts.formats.base import FileContext, Format, NotADumpError
from rubric.transcripts.formats.companions import companion_rows
from rubric.transcripts.formats.native import with_native_keys
from rubric.transcripts.formats.verifiers import traces as verifiers_traces
from rubric.transcripts.formats.verifiers.messages import rollout_messages, stop_fields
from rubric.transcripts.layout import HARMLESS, READ, Fields, find_left_over
from rubric.transcripts.messages.candidates import Likelihood, find_candidates
from rubric.transcripts.usage import usage_meta

_ROW = Fields(
    read="prompt completion trajectory id example_id problem_id task_id model trial task answer info reward"
    " metrics env_name num_input_tokens num_output_tokens error"
    " stop_condition tool_defs oai_tools tools meta effects state",
    harmless="is_completed is_truncated timing token_usage error_chain long_error_chain run_id sample_id"
    " step tag created_at",
)
_READ_INTO_MESSAGES = ("prompt", "trajectory")
_RUN_SETTINGS: WeakKeyDictionary[FileContext, JsonObject] = WeakKeyDictionary()


def _recognises(row: JsonObject) -> bool:
    return _is_rollout(row) or _is_run_metadata(row)


def _is_rollout(row: JsonObject) -> bool:
    if "prompt" not in row or "completion" not in row:
        return verifiers_traces.recognises(row)
    # Before `example_id`, the number of the example was `id`, or was not saved.
    is_early = isinstance(row.get("task"), str) and (type(row.get("id")) is int or "answer" in row)
    return (
        ("example_id" in row or "problem_id" in row or is_early) and "reward" in row and "messages" not in row
    )


def _is_run_metadata(row: JsonObject) -> bool:
    return row.keys() >= {"num_examples", "rollouts_per_example", "model"} and "completion" not in row


def _gather(rows: Iterator[InputRow], context: FileContext) -> Iterator[InputRow]:
    """Number the rollouts of each example, which a file may list in any order."""
    counts: Counter[str | None] = Counter()
    for row in rows:
        if _is_run_metadata(as_map(row.value)):
            raise NotADumpError(
                f"`{context.location}` contains a run's settings, not its results",
                "pass the run's `results.jsonl` instead",
            )
        for part in _split(row, context):
            if isinstance(part.value, dict) and (example := _example(part.value)) is not None:
                part.value = {"trial": counts[example], **part.value}
                counts[example] += 1
            yield part


def _split(row: InputRow, context: FileContext) -> Iterator[InputRow]:
    value = as_map(row.value)
    if row.problem or not (verifiers_traces.recognises(value) and isinstance(value.get("traces"), list)):
        return iter([row])
    return (InputRow(row.line, trace) for trace in verifiers_traces.traces_of(row.value))


def _example(row: JsonObject) -> str | None:
    if verifiers_traces.recognises(row):
        return verifiers_traces.task_id(row)
    return as_id(first_of(row, "task_id", "example_id", "problem_id", "id"))


def _run_settings(context: FileContext) -> JsonObject:
    if context not in _RUN_SETTINGS:
        found = (as_map(row.value) for row in companion_rows(context, "metadata.json"))
        _RUN_SETTINGS[context] = next(filter(_is_run_metadata, found), {})
    return _RUN_SETTINGS[context]


def _identify(row: JsonObject, context: FileContext) -> NativeRow:
    own_id = row.get("id")
    if type(own_id) is int and "example_id" not in row and row.get("trial"):
        own_id = f"{own_id}/{row['trial']}"
    model = row.get("model") or _run_settings(context).get("model")
    return cast(NativeRow, non_null(id=own_id, task_id=_example(row), model=model, trial=row.get("trial")))


def _convert(row: JsonObject, context: FileContext) -> NativeRow:
    if verifiers_traces.recognises(row):
        return _identify(row, context) | verifiers_traces.convert(row, context)
    if "completion" not in row:
        raise BadRowError("the row has no `completion`")
    row = with_native_keys(row)
    _account(row, context)
    run = _run_settings(context)
    context.account(HARMLESS, run)
    kept = {key: value for key, value in row.items() if key not in _READ_INTO_MESSAGES}
    if not isinstance(row["completion"], str):
        del kept["completion"]
    found = non_null(
        task=_facts(row),
        meta=_meta(row, run),
        tools=first_of(row, "tools", "tool_defs", "oai_tools") or run.get("tools"),
        messages=rollout_messages(row, context),
    )
    stop = stop_fields(row.get("error"), row.get("stop_condition"), bool(row.get("is_truncated")))
    return cast(NativeRow, kept | found) | _identify(row, context) | stop


def _account(row: JsonObject, context: FileContext) -> None:
    """The completion holds all that the agent said, so a label in an environment's own column is no reply."""
    columns = {key: value for key, value in row.items() if not isinstance(value, float)}
    for item in find_left_over(_ROW, columns, harmless=context.read_warnings.harmless):
        is_label = all(each.likelihood is Likelihood.WEAK for each in find_candidates(item.path, item.value))
        context.left_over.append(item._replace(place="environment") if is_label else item)


def _facts(row: JsonObject) -> JsonObject:
    info, task = decode_if_json(row.get("info")), decode_if_json(row.get("task"))
    answer = row.get("answer")
    own = task if isinstance(task, dict) else non_null(value=task)
    return as_map(info) | own | non_null(info=info or None, answer=None if answer == "" else answer)


def _meta(row: JsonObject, run: JsonObject) -> JsonObject:
    # Each metric is also a column, and in early versions only that.
    columns = {
        key: value
        for key, value in row.items()
        if type(value) is float and key not in _ROW.uses and not key.endswith("_ms")
    }
    usage = as_map(decode_if_json(row.get("token_usage")))
    # Hosted training writes 0 where it did not count.
    read, written = (
        usage.get(key, row.get(f"num_{key}") or None) for key in ("input_tokens", "output_tokens")
    )
    return (
        short_fields(run.get("sampling_args"))
        | non_null(
            env=as_text(row.get("env_name") or first_of(run, "env_id", "env")) or None,
            reward=row.get("reward"),
            metrics=as_map(decode_if_json(row.get("metrics"))) or columns or None,
        )
        | usage_meta(read, written, duration=_duration(row))
        | as_map(row.get("meta"))
    )


def _duration(row: JsonObject) -> Json:
    """Return the seconds that the rollout took, without its scoring."""
    timing = decode_if_json(row.get("timing"))
    milliseconds = first_of(row, "generation_ms") or dig(timing, "generation_ms")
    if isinstance(milliseconds, int | float):
        return milliseconds / 1000
    return verifiers_traces.span_seconds(dig(timing, "generation"))


FORMAT = Format(
    "verifiers", _recognises, _convert, _identify, _split, _gather, layout=READ, is_whole=_is_rollout
)
