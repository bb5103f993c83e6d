"""Tools for people who write rubrics.

- `selftest`: runs a rubric's examples, and mutates them (`rubric test`).
- `audit`: finds bugs in rubrics, prompts and harnesses (`rubric audit`).
- `editor`: `rubric check` and the language server.
- `starter.starter_rubric`: a first rubric for a dump (`rubric init`).
"""
