"""Groups the rows of a tracing format into traces and, with `--join-sessions`, traces into sessions."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from rubric.inputs.cells import CsvRow, is_blank
from rubric.inputs.values import InputRow
from rubric.model.message import Message
from rubric.support.jsontext import Json, JsonObject
from rubric.transcripts.fields import BadRowError, as_id, as_map, first_of
from rubric.transcripts.formats.base import SHAPE_ERRORS, FileContext, damaged_row_placeholder
from rubric.transcripts.formats.otel.spans import TraceSpan
from rubric.transcripts.layout import Layout

_SESSION_KEYS = (
    *("gen_ai.conversation.id", "session.id", "gcp.vertex.agent.session_id", "langfuse.session.id"),
    *("traceloop.association.properties.session_id", "langsmith.metadata.thread_id"),
)
_SHARED_SESSION = (
    "several traces share a session but are graded separately; use `--join-sessions` to grade them as one"
    " episode"
)


@dataclass(slots=True)
class Trace:
    """What the rows so far say of one trace.

    Attributes:
        id: None if the rows give none.
        parent_id: If the rows name only a parent run, its id. `id` is then the run's own.
        run_ids: The runs that it holds, by which a row that names no trace can find it.
        line: Where its first row is.
        spans: Those that have been parsed.
        records: Parts of the source with their layouts and paths, to be accounted for.
        fields: The source's own record of the whole trace, in which the paths of `--map` are looked up.
        damage: Placeholders for its rows that could not be read.
        is_whole: One row held all of it, so it need not wait for the end of the file.
        is_partial: The source names spans that are not in the dump.
        is_unfinished: The source says that the run never ended.
    """

    id: str | None
    parent_id: str | None = None
    run_ids: list[str] = field(default_factory=list)
    line: int = 0
    spans: list[TraceSpan] = field(default_factory=list)
    records: list[tuple[Layout, Json, str]] = field(default_factory=list)
    fields: JsonObject = field(default_factory=dict)
    damage: list[Message] = field(default_factory=list)
    is_whole: bool = False
    is_partial: bool = False
    is_unfinished: bool = False

    def attribute(self, *keys: str) -> Json:
        """Return the value of any of the keys in the earliest span that has one."""
        values = (
            first_of(span.attributes, *keys) for span in sorted(self.spans, key=lambda span: span.start)
        )
        return next((value for value in values if value not in (None, "")), None)

    def session(self) -> Json:
        return self.attribute(*_SESSION_KEYS)

    def add(self, part: "Trace") -> None:
        self.parent_id = self.parent_id or part.parent_id
        self.run_ids += part.run_ids
        self.spans += part.spans
        self.records += part.records
        self.fields = self.fields or part.fields
        self.damage += part.damage
        self.is_partial |= part.is_partial
        self.is_unfinished |= part.is_unfinished


@dataclass(frozen=True, slots=True)
class TraceReader:
    """How to read the rows of one tracing format.

    Attributes:
        name: The value of `--format`.
        parts: Yields what a row holds of each trace. It may raise any of `SHAPE_ERRORS`.
        trace_id: Returns the trace of a damaged row, given the members that came before the damage.
        finish: Completes a trace once all of its rows are known. Returns False if it is not an episode.
    """

    name: str
    parts: Callable[[JsonObject], Iterator[Trace]]
    trace_id: Callable[[JsonObject], str | None]
    finish: Callable[[Trace, FileContext], bool] | None = None

    def gather(self, rows: Iterator[InputRow], context: FileContext) -> Iterator[InputRow]:
        """Yield a row for each episode, whose value has an `id` and a list of `traces`."""
        sessions: dict[str, InputRow] = {}
        for trace in self._traces(rows, context):
            if isinstance(trace, InputRow):
                yield trace
                continue
            session = as_id(trace.session())
            if session and context.options.join_sessions:
                first = InputRow(trace.line, {**trace.fields, "id": session, "traces": []})
                sessions.setdefault(session, first).value["traces"].append(trace)
                continue
            if session:
                context.read_warnings.add_if_repeated(_SHARED_SESSION, session)
            yield InputRow(trace.line, {**trace.fields, "id": trace.id, "traces": [trace]})
        yield from sessions.values()

    def _traces(self, rows: Iterator[InputRow], context: FileContext) -> Iterator[Trace | InputRow]:
        """Yield traces and unreadable rows. A trace in several rows is complete only after the last row."""
        waiting: dict[str | None, Trace] = {}
        previous: Trace | None = None
        unplaced: list[Message] = []
        for row in rows:
            parts = self._parts(row)
            if row.problem and not parts:
                yield InputRow(row.line, {}, row.problem)
                # The row most likely belongs to the trace before it or to the one after it.
                unplaced.append(damaged_row_placeholder(row))
                if previous:
                    previous.damage.append(unplaced[-1])
            for part in parts:
                part.line = row.line
                if part.is_whole and not context.options.join_sessions:
                    previous = None
                    yield from self._finished(part, context)
                    continue
                trace = waiting.setdefault(part.id, part)
                if trace is not part:
                    trace.add(part)
                if trace is not previous and not part.is_whole:
                    trace.damage += unplaced
                previous, unplaced = None if part.is_whole else trace, []
        for trace in _joined_by_parent(waiting):
            yield from self._finished(trace, context)

    def _parts(self, row: InputRow) -> list[Trace]:
        """Return what the row holds of each trace. Sets the row's `problem` if it is of the wrong shape."""
        value = row.value
        if isinstance(value, CsvRow):
            value = {key: cell for key, cell in value.items() if not is_blank(cell)}
        if not row.problem:
            try:
                return list(self.parts(value))
            except SHAPE_ERRORS as error:
                row.problem = self._problem(error)
        trace_id = self.trace_id(as_map(value))
        return [Trace(trace_id, damage=[damaged_row_placeholder(row)])] if trace_id else []

    def _finished(self, trace: Trace, context: FileContext) -> Iterator[Trace | InputRow]:
        try:
            if self.finish is None or self.finish(trace, context):
                yield trace
        except SHAPE_ERRORS as error:
            yield InputRow(trace.line, {"id": trace.id}, self._problem(error))

    def _problem(self, error: Exception) -> str:
        if isinstance(error, BadRowError):
            return str(error)
        return f"not valid {self.name}: a span is not in the shape of any known exporter"


def _joined_by_parent(traces: dict[str | None, Trace]) -> list[Trace]:
    """Add each part that names only its parent, or only its own run, to the trace that holds that."""
    owners = {run: trace.id for trace in traces.values() for run in trace.run_ids if run != trace.id}
    for trace in traces.values():
        trace.parent_id = owners.get(trace.id or "") or owners.get(trace.parent_id or "", trace.parent_id)
    children: defaultdict[str | None, list[Trace]] = defaultdict(list)
    roots: list[Trace] = []
    for trace in traces.values():
        has_parent = trace.parent_id is not None and trace.parent_id in traces
        (children[trace.parent_id] if has_parent else roots).append(trace)
    for root in roots:
        descendants = children.pop(root.id, [])
        for descendant in descendants:
            root.add(descendant)
            descendants += children.pop(descendant.id, [])
    # Parts whose parents form a cycle have no root.
    return roots + [trace for cycle in children.values() for trace in cycle]
