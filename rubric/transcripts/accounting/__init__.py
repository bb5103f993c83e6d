"""Turns content that a reader did not read into possible events.

- `doubt.add_doubt`: adds to an episode the unread values that may be a call or a reply.
- `unread_events`: adds events for the parts of a message that were not read.
"""
