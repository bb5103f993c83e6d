"""A row of the native format, as readers produce it. The episode JSON Schema is derived from these types."""

from typing import Annotated, TypedDict

import msgspec

from rubric.model.fields import described
from rubric.model.lenient_fields import ANY_VALUE, also_accepts
from rubric.model.message import Message, Timestamp
from rubric.support.jsontext import Json, JsonObject
from rubric.support.versions import FORMAT_VERSIONS

EPISODE_FORMAT = FORMAT_VERSIONS["episodes"]


class Effect(TypedDict, total=False):
    """A map with any fields. Another value is read as `value`."""

    step: Annotated[int | str | None, described("The step of the conversation that caused it.")]
    time: Timestamp


_Scalar = str | float | bool | None
_EmptyList = Annotated[list[Json], msgspec.Meta(max_length=0)]
# A single effect need not be in a list.
Effects = dict[
    str, Annotated[list[Annotated[Effect, also_accepts(list | _Scalar)]], also_accepts(dict | _Scalar)]
]


class RowContent(TypedDict, total=False):
    """The keys that have no default, and so are optional in an episode's record too."""

    messages: Annotated[
        list[Message], described("The conversation, in OpenAI's chat shape."), also_accepts(None)
    ]
    effects: Annotated[
        Effects, described("Side effects, in a list for each name."), also_accepts(_EmptyList | None)
    ]
    unrecorded: Annotated[
        list[str], described("The streams that the source does not record, such as `calls`."), ANY_VALUE
    ]
    state: Annotated[Json, described("What the harness measured afterwards.")]
    start_time: Annotated[
        str | float | None, described("The moment from which dates are counted, in ISO 8601 or Unix time.")
    ]
    tools: Annotated[Json, described("The tools that the agent was offered.")]
    user_calls: Annotated[
        list[JsonObject], described("The user's own calls. They are not graded."), ANY_VALUE
    ]


# A reader may put its source's own messages in `messages`, as `list[Json]`. They are normalised later.
class NativeRow(RowContent, total=False):
    """One line of a dump in the native format."""

    format: Annotated[int, msgspec.Meta(extra_json_schema={"const": EPISODE_FORMAT})]
    id: Annotated[str | int | None, described("By default, the file and the position in it.")]
    task_id: Annotated[
        str | int | None, described("The name that rubrics' task patterns match. By default, the `id`.")
    ]
    model: Annotated[str | None, described("By default, the file's stem.")]
    trial: Annotated[int | None, described("Which run of the task this is, from 0.")]
    task: Annotated[JsonObject | None, described("The task's facts.")]
    meta: Annotated[
        JsonObject | None, described("The run's settings. A verdict that came with the dump is `reward`.")
    ]
    stop_reason: Annotated[
        str | None, described("`finished`, `step_cap`, `error`, or the source's own word.")
    ]
    error: Annotated[str | None, described("The error that ended the agent's run.")]
    ignored_keys: Annotated[
        list[str], described("Extra keys of this row that contain no calls or replies."), ANY_VALUE
    ]
    untyped: Annotated[
        list[JsonObject],
        described("The values that were a table's cells, each with its `path`, `text` and `value`."),
        ANY_VALUE,
    ]
    unreadable: Annotated[str, described("Why `rubric convert` could not read the source's row."), ANY_VALUE]
