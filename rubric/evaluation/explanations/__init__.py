"""Factories for the closures that say why a node was not true. The explainer calls each once for a node.

- `context`: what they are built from, and access to what evaluation noted
- `conditions`: `and`, `or` and `not`
- `quantifiers`: `all` and `any`
- `comparisons`: the value that was expected, and the one that was found
- `inputs`: the numbers that a side of a comparison was computed from
- `outcomes`: a call that failed or succeeded, when `.ok` had to be the opposite
- `calls`: function calls
- `empty_lists`: why a stream, a filter or a projection has no members
- `near_miss`: the member that came closest to meeting a condition
- `tool_similarity`: how near a call's tool is to the one that is asked for
- `evidence`: what came closest, for a check that is unknown
- `numbers`: why a check is a number below 1
"""
