"""General utilities that know nothing of rubrics or episodes.

- `errors.RubricError`: the exception for user errors; `errors.suggest`: "did you mean" hints.
- `files.replacing`: atomic writes; `files.refuse_to_overwrite`: protects a command's inputs.
- `jsontext`: reading and writing JSON, and the type `Json` for users' own data.
- `cell.Cell`: a value from a table or from YAML, which is both text and a number or truth value.
- `redaction`: finding and replacing credentials; `secrets`: the same for values known only by their name.
- `display`: users' text, made safe to print; `tables`: column layout.
- `lookalikes.lookalike_replacer`: typographic quotes and dashes as ASCII.
- `versions`: the version of each stored format, and the check for a newer one.
- `concurrency`: waiting for async work, and running it with a limit.
- `resources`: where the grammar and the judge profiles are.
"""
