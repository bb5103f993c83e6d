"""A message of the native format, which extends OpenAI's chat format.

The types say what readers build. `also_accepts` marks what else a dump may hold, which is normalised as it
is read. A message may have further keys.
"""

from typing import Annotated, Final, Literal, NotRequired, Required, TypedDict

from rubric.model.fields import described
from rubric.model.lenient_fields import ANY_VALUE, also_accepts
from rubric.support.jsontext import Json

# Placeholder for arguments, a result or an error flag that the source left out, as traces often do.
NOT_RECORDED: Final = "[not recorded]"
# The type of an unread part that is known to be text. It does not affect checks on `calls`.
UNRECORDED_TEXT: Final = "unrecorded_text"
# The type of an unread part that is known to be tool calls. It does not affect checks on `replies`.
UNRECORDED_CALLS: Final = "unrecorded_calls"
# An item of `reasoning` for what a provider encrypted or redacted.
HIDDEN_REASONING: Final = "[redacted]"
# The types of unread content that may be a call or a reply. Its `path` says where it was found.
POSSIBLE_CALL: Final = "possible_call"
POSSIBLE_REPLY: Final = "possible_reply"

MessageRole = Literal["system", "user", "assistant", "tool"]
ErrorFlag = bool | Literal["[not recorded]"]
Timestamp = Annotated[float | str | None, described("Seconds from the episode's start, or a date.")]


class FunctionCall(TypedDict):
    """The tool that is called, and its arguments."""

    name: str
    arguments: NotRequired[Annotated[str, described("A map, or its JSON text."), ANY_VALUE]]


class ToolCall(TypedDict):
    """One call to a tool."""

    id: NotRequired[
        Annotated[
            str | None,
            described("It need not be unique: a result answers the earliest open call with it."),
            also_accepts(int),
        ]
    ]
    type: NotRequired[Annotated[Literal["function"], ANY_VALUE]]
    function: FunctionCall


class UnreadPart(TypedDict):
    """Content that could not be read. If it is the agent's, checks that it could change are errors."""

    type: str
    content: NotRequired[Json]


class ToolResultFields(TypedDict, total=False):
    """The keys of a tool result, which is a message with the role `tool`."""

    tool_call_id: Annotated[
        str | None, described("The call that a tool's message answers."), also_accepts(int)
    ]
    name: Annotated[str, described("The tool that answers, for calls that have no id."), ANY_VALUE]
    is_error: Annotated[
        ErrorFlag,
        described("Whether that call failed, or `[not recorded]`. Without it, the result's text decides."),
        also_accepts(str | None),
    ]


class Message(ToolResultFields, total=False):
    """One message of a conversation, or the result of one tool call."""

    role: Required[Annotated[MessageRole, also_accepts(Literal["developer"])]]
    content: Annotated[str | None, described("Text, or a list of parts."), also_accepts(list)]
    time: Timestamp
    tool_calls: Annotated[list[ToolCall], described("The calls that an assistant makes."), also_accepts(None)]
    unread: Annotated[list[UnreadPart], described("Content that could not be read."), ANY_VALUE]
    reasoning: Annotated[list[Json], described("Private reasoning, read as `reasoning`."), ANY_VALUE]
    same_turn: Annotated[
        bool | Literal["[not recorded]"],
        described("Whether it is part of the same response as the agent's message before it."),
        ANY_VALUE,
    ]
    media: Annotated[list[Json], described("Images, audio and files. They are not graded."), ANY_VALUE]
    aside: Annotated[
        list[Json],
        described("Text outside the dialogue, such as a sub-agent's. It is not graded."),
        ANY_VALUE,
    ]
    user_calls: Annotated[list[Json], described("The user's own calls. They are not graded."), ANY_VALUE]
