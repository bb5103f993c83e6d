"""Reads dumps of any supported format as episodes.

A file is opened as rows (`containers`), a format converts each to a native row (`reader`, `formats`), and
`builder` turns that into an episode.

- `dumps.read_dumps`: the episodes of files and folders.
- `dumps.episode_from_dict`: one episode from Python data.
- `shards.plan_shards`, `shards.read_shard`: the same reading, split for several processes.
- `layout`: how a format declares its paths read or harmless, and the search for unread fields.
- `builder.native_row`: an episode as `rubric convert` writes it.
- `tasks.read_tasks`, `tasks.TaskJoin`: task facts from a separate file.
- `episode_hash.episode_hash`: a checksum of what the agent said and did.
- `dump_summary.summarize_dump`: the streams, tools and fields that a dump holds.
"""
