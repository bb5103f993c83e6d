"""Factories for the closures that say why a node was not true. `explain.Explainer` calls each once a node.

- `context`: what they are built from, and access to what evaluation noted
- `conditions`, `quantifiers`, `comparisons`, `calls`: why a node of that kind is false
- `empty_lists`: why a stream, a filter or a projection has no members
- `near_miss`, `tool_similarity`: the member that came closest to meeting a condition
- `evidence`: what came closest, for a check that is unknown
- `numbers`: why a check is a number below 1
"""
