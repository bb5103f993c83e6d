"""The command line. Only this package prints, and only it chooses exit codes.

- `app.main`: the entry point, which turns errors into exit codes.
- `help.COMMAND_GROUPS`: the list of commands.
- One module for each command, with a function `run`. It imports the engine only when it runs, so that
  `--help` is quick. Longer work is in a module beside it, such as `score_run`.
- `*_flags`: flags that several commands share; `config_flags` fills them from rubric.toml.
- `console`, `documents` and `progress`: printing text, reports and progress bars.
"""
