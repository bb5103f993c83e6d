"""`rubric check` and the language server.

- `checking.check_all`: the errors and warnings in files and folders
- `server.Server`: the language server, which gets its answers from `diagnostics`, `completion`, `navigation`,
  `outline` and the formatter
- `vocabulary.read_vocabulary`: the names from a dump that completion offers
"""
