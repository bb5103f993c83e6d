"""Reads OpenTelemetry traces with GenAI or OpenInference attributes. A trace is an episode."""

from collections.abc import Iterator

from rubric.support.jsontext import JsonObject
from rubric.transcripts.formats.base import FileContext
from rubric.transcripts.formats.otel.episodes import trace_format
from rubric.transcripts.formats.otel.grouping import Trace, TraceReader
from rubric.transcripts.formats.otel.kinds import has_genai_attributes
from rubric.transcripts.formats.otel.spans import (
    ENVELOPE_LAYOUT,
    SPAN_LAYOUT,
    contains_spans,
    parse_span,
    span_sources,
    trace_id_of,
    without_attribute_columns,
)


def _parts(row: JsonObject) -> Iterator[Trace]:
    envelopes: list[JsonObject] = []
    for source in span_sources(row, envelopes):
        span = parse_span(source)
        part = Trace(span.trace, spans=[span], records=[(SPAN_LAYOUT, without_attribute_columns(source), "")])
        part.records += [(ENVELOPE_LAYOUT, envelope, "") for envelope in envelopes]
        envelopes.clear()
        yield part


def _finish(trace: Trace, context: FileContext) -> bool:
    if any(map(has_genai_attributes, trace.spans)) or trace.damage:
        return True
    context.read_warnings.add("skipped a trace that has no GenAI or OpenInference attributes")
    return False


FORMAT = trace_format(
    TraceReader("otel", _parts, trace_id_of, _finish),
    contains_spans,
    aliases=("otlp", "jaeger", "tempo", "openinference"),
)
