"""Accounts for the entries of a Claude Code log.

Those of `stream-json` output are from the types of the Claude Agent SDK. Session logs have no specification.
"""

from rubric.support.display import one_line
from rubric.support.jsontext import JsonObject
from rubric.transcripts.fields import as_text
from rubric.transcripts.formats.base import FileContext
from rubric.transcripts.layout import HARMLESS, Fields, Variants

_MESSAGE_ENTRY = Fields(
    read="type uuid timestamp sessionId session_id isSidechain parent_tool_use_id agentId",
    harmless="parentUuid logicalParentUuid userType cwd gitBranch slug entrypoint sessionKind isMeta"
    " version agent_id subagent_type task_description teamName agentName",
)
_USER = _MESSAGE_ENTRY | Fields(
    # The report of a tool repeats its result in structured form.
    harmless="toolUseResult tool_use_result todos thinkingMetadata permissionMode promptId promptSource"
    " origin sourceToolAssistantUUID sourceToolUseID toolDenialKind isCompactSummary"
    " isVisibleInTranscriptOnly isSynthetic isReplay imagePasteIds interruptedMessageId mcpMeta priority",
    nested={"message": Fields(read="role content parts", harmless="id model")},
    place="environment",
)
_ASSISTANT = _MESSAGE_ENTRY | Fields(
    read="isApiErrorMessage costUSD",
    harmless="requestId request_id error errorDetails apiErrorStatus effort durationMs isAbortedMidStream"
    " aborted supersedes supersedesUuids attributionAgent attributionSkill attributionPlugin"
    " attributionMcpServer attributionMcpTool user_message_uuid user_message_uuids resume_reason"
    " context_usage usage_report",
    nested={
        "message": Fields(
            read="role content parts id unread",
            harmless="type model usage stop_reason stop_sequence stop_details"
            " container context_management diagnostics",
        )
    },
)
_MESSAGES = {"user": _USER, "assistant": _ASSISTANT}
# The program writes these. A `result` repeats the last reply, and a `stream_event` a part of a message.
_BOOKKEEPING = (
    "system attachment summary result stream_event tool_progress tool_use_summary auth_status"
    " rate_limit_event prompt_suggestion conversation_reset keep_alive control_request control_response"
    " control_cancel_request active_goal file-history-snapshot queue-operation permission-mode mode"
    " agent-name custom-title ai-title last-prompt frame-link pr-link relocated worktree-state bridge-session"
)
_PROGRESS_DATA = Fields(nested={"message": Variants("type", _MESSAGES, other=HARMLESS)}, rest=HARMLESS)
_ENTRY = Variants(
    "type",
    {**_MESSAGES, _BOOKKEEPING: HARMLESS, "progress": Fields(nested={"data": _PROGRESS_DATA}, rest=HARMLESS)},
)


def account_for(entries: list[JsonObject], context: FileContext) -> None:
    """An entry of an unknown type is unread. Its structure decides whether it is a possible event."""
    for entry in entries:
        if (kind := as_text(entry.get("type"))) in _ENTRY.layouts:
            context.account(_ENTRY, entry, kind)
        elif entry:
            context.read_warnings.add(f"a log entry of type `{one_line(kind, 40)}` is not graded")
            context.account(Fields(), {"entries": [entry]})
