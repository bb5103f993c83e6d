"""`--engine ray`: grades shards and asks the judge on a Ray cluster.

The process that the user started is the driver. It alone writes results, and it owns the judge's session.

- `engine.open_cluster`: the entry point, which gives a grading engine and a wrapper for the voter
- `connection.connected`: starts or joins Ray; `ray_internals` holds every use of Ray's private parts
- `grading.grade_on_workers` and `voting.voter_on_workers`: the two kinds of remote work
- `remote_calls.make_dispatcher`: checks that a worker has the driver's code before it runs anything
- `credentials`: finds the work that must stay on the driver
"""
