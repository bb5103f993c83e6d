"""Compiles a checked syntax tree to closures, evaluates them on an episode, and explains failures.

- `rulebook.load_rulebook`: load, check and compile a rubric file or folder
- `rulebook.Rulebook.apply`: the checks that apply to an episode, ready to evaluate
- `explain.Explainer`: why a check did not pass, compiled from the parts in `explanations`
- `functions.FUNCTIONS`: the built-in functions, each a `function.Function`
- `plugins.functions_with`: the built-in functions plus users' own conditions
- `briefs.brief`: the goals to put in an agent's prompt
"""
