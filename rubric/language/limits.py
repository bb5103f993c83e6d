"""Limits on the size of a rubric, far above real use. docs/limits.md states them."""

FILE_BYTES = 4 * 2**20
NESTING = 100
# In nodes, with every `let` inlined, since a few lines of `let`s can grow a value exponentially.
EXPRESSION_SIZE = 1_000_000
CHECKS_PER_EPISODE = 100_000
LOOP_ITERATIONS = 1_000_000
# In nodes, for the copies of functions' bodies that one expression's calls need.
EXPANDED_SIZE = 20_000
# Of one value that an expression builds, at all depths together.
BUILT_ITEMS = 1_000_000
BUILT_CHARACTERS = 50_000_000
IMPORT_DEPTH = 50
SYNTAX_MISTAKES = 25
