"""Asks a judge the questions of semantic checks, and counts its votes.

- `session.open_judge`: opens the live or replayed judge of a run, from `options.JudgeOptions`
- `judgement.question_key`: the key of a question in votes files and label sheets
- `counting`: the majority rule, and how many more votes a question needs; `median` is the rule for levels
- `profile.load_profile`: reads a judge profile
- `voter.Voter`: what a kind of judge implements; `voter_factory.build_voter` picks `chat` or `embedded`
- `usage.Usage` and `estimate.Estimator`: what a run cost, and what it would cost
- `batch`: requests votes through files in OpenAI's batch format
- `storage`: the vote cache, votes files and label sheets
- `transport`: retries, concurrency limits and spending caps
"""
