"""Factories for the closures that the compiler combines. They take closures, and never call the compiler.

- `single_values`: templates, lists, maps, sums and `let`s
- `lists`: filters, projections, indexing and loop variables
- `conditions`: `and`, `or`, `not`, quantifiers and comparisons
- `calls`: function calls and their arguments
- `judged_loops`: loops that keep their progress between the judge's answers
- `text_filter`: the test of a field's text that a `where` starts with
- `range_index`: binary search for a `where` that is bounded by step or time
"""
