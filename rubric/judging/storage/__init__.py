"""The files that store votes and labels. Credentials are redacted here, as votes are written.

- `cache.VoteCache`: keeps votes between runs, under `keys.cache_key`
- `votes_file.read_votes` and `votes_file.write_votes`: the file of `--record` and `--replay`
- `recorder.Recorder`: collects a run's votes for `--record`, and decides what the file keeps
- `merging.merge_records` and `merging.merge_files`: join the votes of one judge
- `labels.read_labels`, `labels.read_labelled_questions`: read a label sheet, by key or as whole questions
"""
