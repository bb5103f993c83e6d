"""Accounts for the paths of an ATIF trajectory, as of version 1.8 of the specification."""

from rubric.support.jsontext import JsonObject
from rubric.transcripts.fields import as_map
from rubric.transcripts.formats.base import FileContext
from rubric.transcripts.layout import Fields, Place, child_path
from rubric.transcripts.messages.candidates import Likelihood, find_candidates

_REFERENCE = Fields(read="trajectory_id session_id trajectory_path", harmless="extra")
_RESULT = Fields(
    read="source_call_id content",
    harmless="extra",
    nested={"subagent_trajectory_ref": _REFERENCE},
    place="environment",
)
_STEP = Fields(
    read="timestamp source message reasoning_content is_copied_context extra",
    harmless="step_id model_name reasoning_effort llm_call_count metrics",
    nested={
        "tool_calls": Fields(
            harmless="extra", read="tool_call_id function_name arguments", place="environment"
        ),
        "observation": Fields(nested={"results": _RESULT}),
    },
)
_TRAJECTORY = Fields(
    read="session_id trajectory_id continued_trajectory_ref subagent_trajectories extra",
    harmless="schema_version agent notes final_metrics",
    nested={"steps": _STEP},
)
# What Harbor's and NVIDIA's converters add to a step: ids, settings, and copies of a call or of its outcome.
_EXTRA = Fields(
    harmless="tool_call_details raw_arguments metadata tool_metadata tool_result_metadata tool_use_name"
    " tool_use_is_error tool_result_is_error status api_call_id codex_turn_id is_sidechain agent_id id cwd"
    " user_type stop_reason stop_sequence requestId context_management ancestry invocation tool_ancestry"
    " tool_invocations data_schema"
)


def account_for(trajectory: JsonObject, context: FileContext) -> None:
    """Account for one trajectory, without those that it embeds."""
    context.account(_TRAJECTORY, trajectory)
    _account_for_extra(trajectory, "extra", context)
    for step in trajectory["steps"]:
        _account_for_extra(step, "steps[*].extra", context)


def _account_for_extra(owner: JsonObject, path: str, context: FileContext) -> None:
    """The specification reserves `extra` for metadata, so only a clear call or reply in it counts."""
    for key, value in as_map(owner.get("extra")).items():
        found = () if key in _EXTRA.uses else find_candidates(child_path(path, key), value)
        is_suspect = any(each.likelihood is Likelihood.STRONG for each in found)
        place: Place = "run" if is_suspect else "environment"
        context.account(_EXTRA, {key: value}, path, place)
