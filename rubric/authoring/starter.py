"""Writes the starter rubric of `rubric init` from a dump's summary. It runs without a judge."""

from collections import Counter
from collections.abc import Iterator

from rubric.language.field_paths import string_literal
from rubric.support.display import one_line, plural
from rubric.support.redaction import REDACTED
from rubric.transcripts.dump_counts import DumpCounts, FieldCount, FieldTable

_MAX_CHECKS_PER_SECTION = 25
_MAX_FACTS = 5


def starter_rubric(counts: DumpCounts, name: str) -> str:
    sections = [
        _basic_checks(counts),
        _judge_example(counts),
        _tool_checks(counts),
        _effect_checks(counts),
        _fact_checks(counts),
    ]
    body = "\n\n".join(filter(None, ("\n".join(f"  {line}" for line in lines) for lines in sections)))
    return (
        f"# A starter rubric, based on what the agents did in {plural(counts.episodes, 'episode')}.\n"
        "# Mark the checks that describe correct behaviour as `required`, and delete the rest.\n"
        f"rubric {string_literal(name)} {{\n{body}\n}}\n"
    )


def _comment(text: str) -> str:
    return f"  # {text}" if text else ""


def _basic_checks(counts: DumpCounts) -> Iterator[str]:
    yield 'required "does something": true  # an empty episode fails every check'
    if counts.stop_reasons["finished"] and not counts.stop_reasons[None]:
        yield 'required "finishes": episode.stop_reason == "finished"'
    if counts.tools:
        yield 'scored "makes no failed call": not exists(calls where not .ok)'
        max_calls = _percentile_90(counts.episodes_by_call_count)
        yield f'scored "uses few calls": count(calls) <= {max_calls}  # true of at least 9 in 10 episodes'


def _percentile_90(histogram: Counter[int]) -> int:
    cumulative = 0
    for value in sorted(histogram):
        cumulative += histogram[value]
        if cumulative >= 0.9 * histogram.total():
            break
    return value


def _judge_example(counts: DumpCounts) -> Iterator[str]:
    if _has_replies(counts):
        yield "# A check for the judge:"
        yield '# required "explains the outcome": field_semantic_match(final.text, "Says what was done.")'


def _tool_checks(counts: DumpCounts) -> Iterator[str]:
    ranked = counts.tools_by_use()
    for name, tool in ranked[:_MAX_CHECKS_PER_SECTION]:
        yield f"diagnostic {string_literal(f'calls {name}')}:" + _comment(_field_list(tool.fields, ".args"))
        yield f"  exists(calls where .name == {string_literal(name)} and .ok)"
    if ranked[_MAX_CHECKS_PER_SECTION:]:
        yield f"# `rubric inspect` lists {plural(len(ranked) - _MAX_CHECKS_PER_SECTION, 'more tool')}."


def _effect_checks(counts: DumpCounts) -> Iterator[str]:
    for name in [name for name in counts.streams if name.startswith("effects")][:_MAX_CHECKS_PER_SECTION]:
        yield f"diagnostic {string_literal(f'has {name}')}:" + _comment(
            _field_list(counts.streams[name].fields, "")
        )
        yield f"  exists({name})"


def _fact_checks(counts: DumpCounts) -> Iterator[str]:
    if not counts.task_fields.paths:
        return
    yield f"# The task's facts: {_field_list(counts.task_fields, '')}"
    fields = counts.task_fields.paths.items()
    short = [path for path, entry in fields if path[1:].isidentifier() and _is_short_text(entry)]
    for path in short[:_MAX_FACTS] if _has_replies(counts) else []:
        yield f'if has(task{path}) and task{path} != "" {{'
        yield f"  diagnostic {string_literal(f'mentions task{path}')}:"
        yield f"    field_contains(replies.text, task{path}, whole=true)"
        yield "}"


def _has_replies(counts: DumpCounts) -> bool:
    return "replies" in counts.streams and counts.streams["replies"].events > 0


def _is_short_text(entry: FieldCount) -> bool:
    text = entry.example
    return entry.kinds == {"text"} and isinstance(text, str) and 0 < len(text) <= 40 and REDACTED not in text


def _field_list(fields: FieldTable, parent: str) -> str:
    """Lists the paths directly below `parent`."""
    paths = [
        path
        for path in fields.paths
        if path.startswith(parent) and path[len(parent) :].count(".") + path.count("[") == 1
    ]
    return one_line(", ".join(paths), 70)
