"""Builds the tables of a report or a comparison. Each `*_table` function returns one.

Each function also decides whether its table is a `detail` or is `unsupported` by the data. Either keeps it
out of the default output; see `ReportDocument.abridged`.

- `ladder`: the leaderboard, repeated trials, failure modes, pairwise tests and retractions
- `failures`: failure rates by bucket, by check and over a setting
- `tasks`: tasks, slices and hidden checks
- `validity`: conditions, judge usage, errors and differing settings
- `comparison`: the tables of `rubric compare`
"""
