"""Requests votes through files in OpenAI's batch format, for `--batch-out` and `--batch-in`.

- `exchange.BatchExchange`: turns a run's replies into cached votes, and its missing votes into requests
- `request_ids.RequestId`: the `custom_id` that ties a reply to its judge, question and vote
- `replies.read_replies` and `requests.write_requests`: the two kinds of file
- `attempts.VoteAttempts`: the failed attempts at a vote, which the cache keeps between rounds
"""
