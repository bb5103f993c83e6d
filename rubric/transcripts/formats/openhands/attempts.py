"""Finds the rows of an OpenHands evaluation folder that a later attempt, or `output.jsonl`, replaces.

The other files cannot simply be skipped, since `output.jsonl` may lack the instances that ended in an error.
"""

import re
from itertools import count, takewhile

from rubric.inputs.locations import open_bytes, size_of
from rubric.inputs.values import read_file_values
from rubric.support.errors import RubricError
from rubric.transcripts.fields import as_id, as_map
from rubric.transcripts.formats.base import FileContext
from rubric.transcripts.formats.companions import once_per_folder

_RESULTS = "output.jsonl"
_ATTEMPT = re.compile(r"output\.critic_attempt_(\d+)\.jsonl")
_LAST_RESORTS = ("output_errors.jsonl", "output.swebench_eval.jsonl", "maximum_retries_exceeded.jsonl")


def is_replaced(instance_id: str | None, context: FileContext) -> bool:
    attempt = _ATTEMPT.fullmatch(context.name)
    if context.folder is None or not (attempt or context.name in _LAST_RESORTS):
        return False
    return instance_id in once_per_folder(context, _replaced_instances, int(attempt[1]) if attempt else 0)


def _replaced_instances(context: FileContext, attempt: int) -> frozenset[str | None]:
    folder = str(context.location).rpartition("/")[0]
    attempts = (f"{folder}/output.critic_attempt_{number}.jsonl" for number in count(attempt + 1))
    locations = [f"{folder}/{_RESULTS}", *takewhile(_size, attempts)]
    return frozenset().union(
        *(once_per_folder(context, _instances, location) for location in locations if _size(location))
    )


def _size(location: str) -> int:
    try:
        return size_of(location) or 0
    except RubricError:
        return 0


def _instances(context: FileContext, location: str) -> frozenset[str]:
    with open_bytes(location) as stream:
        ids = (as_id(as_map(row.value).get("instance_id")) for row in read_file_values(stream, location))
        return frozenset(filter(None, ids))
