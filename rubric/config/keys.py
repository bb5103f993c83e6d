"""The keys of rubric.toml, in a module that the command line can import without the engine."""

READING_KEYS = ("tasks", "format", "map", "failed_when", "join_sessions")
JUDGE_KEYS = ("judge", "replay", "record")
KEYS = ("rubrics", *READING_KEYS, *JUDGE_KEYS)
