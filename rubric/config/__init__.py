"""rubric.toml, which holds a project's default flags.

- `search.find_config` finds the file, and `file.read_config` reads it. `keys.KEYS` lists what it can set.
- `precedence.settings_to_use` combines it with the flags or arguments that were given.
- `judge_restrictions` limits the judges that it can name.
"""
