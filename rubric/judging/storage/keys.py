"""The key of a vote. It has its own module because a replay does not import the cache."""

import json
from collections.abc import Mapping
from hashlib import sha256


def cache_key(request: Mapping[str, object], index: int) -> str:
    return sha256(json.dumps([request, index], sort_keys=True, default=str).encode()).hexdigest()
