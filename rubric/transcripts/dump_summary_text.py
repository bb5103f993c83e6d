"""A dump summary as the tables that `rubric inspect` prints."""

from rubric.support.display import one_line
from rubric.support.jsontext import dumps
from rubric.support.tables import table
from rubric.transcripts.dump_summary_json import DumpSummaryJson, FieldJson

_MAX_LISTED = 10


def summary_text(summary: DumpSummaryJson) -> str:
    streams, tools = summary["streams"].items(), summary["tools"].items()
    fields = [field for _, stream in streams for field in stream["fields"]] + summary["fields"]
    arguments = [
        [name, *_field_cells(field)]
        for name, tool in tools
        for field in tool["fields"]
        if field["kinds"] != ["map"]
    ]
    tables = [
        (
            ["stream", "events", "episodes", "unreadable"],
            [
                _count_cells(name, each["events"], each["episodes"], each["doubtful"])
                for name, each in streams
            ],
        ),
        (
            ["tool", "calls", "episodes", "failed"],
            [_count_cells(name, each["calls"], each["episodes"], each["failed"]) for name, each in tools],
        ),
        (["field", "count", "kind", "example"], [_field_cells(field) for field in fields]),
        (["tool", "field", "count", "kind", "example"], arguments),
        (
            ["unread field", "count", "possible call or reply"],
            [
                [each["path"], f"{each['count']:,}", "yes" if each["doubt"] else "no"]
                for each in summary["left_over"]
            ],
        ),
    ]
    printed = (table(header, rows, limit=64) for header, rows in tables if rows)
    return "\n\n".join([_overview(summary), *printed, *_notes(summary)])


def _notes(summary: DumpSummaryJson) -> list[str]:
    lines = []
    if summary["left_over"]:
        lines.append("Unread fields are in the dump, but were not read into any stream.")
    if any(stream["doubtful"] for stream in summary["streams"].values()):
        lines.append("A check is an error if an unreadable event could change its outcome.")
    return ["\n".join(lines)] if lines else []


def _overview(summary: DumpSummaryJson) -> str:
    problems = {
        "empty": summary["empty"],
        "with an error": summary["errors"],
        "unreadable": summary["unreadable"],
    }
    unusual = ", ".join(f"{count:,} {label}" for label, count in problems.items() if count)
    lines = {
        "format": ", ".join(summary["formats"]),
        "episodes": f"{summary['episodes']:,}" + (f" ({unusual})" if unusual else ""),
        "models": f"{len(summary['models']):,}: {_most_common(summary['models'])}",
        "tasks": f"{summary['tasks']:,}",
        "stop reasons": _most_common(summary["stop_reasons"]),
    }
    return "\n".join(f"{name:<14}{text}" for name, text in lines.items())


def _most_common(counts: dict[str, int]) -> str:
    ranked = sorted(counts.items(), key=lambda pair: -pair[1])
    listed = [f"{one_line(name, 60)} ({count:,})" for name, count in ranked[:_MAX_LISTED]]
    return ", ".join(listed + ["…"] * (len(ranked) > _MAX_LISTED))


def _count_cells(name: str, *counts: int) -> list[str]:
    return [name, *(f"{count:,}" for count in counts)]


def _field_cells(field: FieldJson) -> list[str]:
    example = "" if field["example"] is None else dumps(field["example"]).decode()
    return [field["path"], f"{field['count']:,}", " or ".join(field["kinds"]), example]
