"""Checks the statements of rubric files. `check_expressions` checks the expressions in them."""

import re
from collections.abc import Iterable, Mapping

from rubric.language import limits
from rubric.language import syntax as ast
from rubric.language.check_expressions import ExpressionChecker
from rubric.language.meanings import MemberCount
from rubric.language.mistakes import Mistake
from rubric.language.program import Program
from rubric.language.scope import Definition, Scope
from rubric.language.shapes import Kind
from rubric.language.signatures import Signature, Takes, accepts
from rubric.support.errors import suggest

STATUSES = ("pass", "fail", "error")
FINDING_CODES = (
    *("idle_passes", "dead_path", "never_passes", "ceiling"),
    *("giveaway", "constant_goal", "contradiction"),
)

_ChecksByName = dict[str, ast.Check]


def check_program(program: Program, signatures: Mapping[str, Signature]) -> None:
    """Fill in the program's shapes, binders, meanings and mistakes."""
    program.meanings = {name: signature.meaning for name, signature in signatures.items()}
    _Checker(program, signatures).check_files()
    order = {file.source: index for index, file in enumerate(program.files)}
    # An error in a `let` can be found from each call that uses it.
    distinct = dict.fromkeys(program.mistakes)
    program.mistakes = sorted(distinct, key=lambda mistake: (order[mistake.span.source], mistake.span.start))


class _Checker:
    def __init__(self, program: Program, signatures: Mapping[str, Signature]) -> None:
        self._program = program
        self._expressions = ExpressionChecker(program, signatures)
        self._report = self._expressions.report
        self._parsed_without_errors = not program.mistakes
        self._iterations = 1
        self._loops = 0

    def check_files(self) -> None:
        scopes: dict[ast.File, Scope] = {}
        names_by_rubric: dict[tuple[str, ...], _ChecksByName] = {}
        for file in self._program.files:
            imported = [scopes[other] for other in file.imports.values()]
            scope = scopes[file] = Scope(
                assumed=frozenset(file.assumed).union(*(s.assumed for s in imported))
            )
            for node in file.statements:
                if isinstance(node, ast.Let):
                    self._let(node, scope)
                elif isinstance(node, ast.FunctionDefinition):
                    self._function(node, scope)
                elif isinstance(node, ast.RubricBlock):
                    self._rubric(node, scope, names_by_rubric.setdefault((node.name, *node.globs), {}))
                elif node in file.imports:
                    self._import(node, scopes[file.imports[node]], scope)

    def _import(self, node: ast.Import, imported: Scope, scope: Scope) -> None:
        for name, definition in imported.local.items():
            self._expect_same(name, scope.local.setdefault(name, definition).binder, definition.binder, node)
        for name, function in imported.functions.items():
            self._expect_same(name, scope.functions.setdefault(name, function).node, function.node, node)

    def _expect_same(self, name: str, earlier: ast.Node, later: ast.Node, node: ast.Import) -> None:
        if earlier is not later:
            hint = f"it is defined at {earlier.span.at} and at {later.span.at}"
            self._report(f"this import defines `{name}` a second time", node.span, hint)

    def _let(self, node: ast.Let, scope: Scope) -> None:
        name = node.name.text
        definition = Definition(node, *self._expressions.check(node.value, scope))
        if earlier := scope.local.get(name):
            self._report_redefinition(node.name, earlier.binder)
        scope.local[name] = definition

    def _function(self, node: ast.FunctionDefinition, scope: Scope) -> None:
        function = self._expressions.functions.define(node, scope)
        if earlier := scope.functions.get(node.name.text):
            self._report_redefinition(node.name, earlier.node)
        scope.functions[node.name.text] = function

    def _report_redefinition(self, name: ast.Word, earlier: ast.Node) -> None:
        self._report(f"`{name.text}` is defined twice", name.span, f"the first is at {earlier.span.at}")

    def _rubric(self, node: ast.RubricBlock, scope: Scope, names: _ChecksByName) -> None:
        self._block(node.body, scope.inner(), names, nested=False)
        examples: set[str] = set()
        for statement in node.body:
            if isinstance(statement, ast.Example):
                if statement.name in examples:
                    self._report(f"duplicate example name `{statement.name}`", statement.span, "rename one")
                examples.add(statement.name)
                for expectation in statement.expectations:
                    if isinstance(expectation, ast.Expectation):
                        self._expect_status(expectation.status)
                    self._expect_check(expectation.check, expectation, names)
            elif isinstance(statement, ast.Waiver):
                self._expect_known(statement.code, FINDING_CODES, "finding")
                self._expect_check(statement.check, statement, names)

    def _expect_status(self, word: ast.Word) -> None:
        if word.text == "score":
            self._report("expected a number after `score`", word.span, "write it as `expect score 0.75`")
        else:
            self._expect_known(word, STATUSES, "status")

    def _expect_known(self, word: ast.Word, known: Iterable[str], noun: str) -> None:
        if word.text not in known:
            self._report(f"unknown {noun} `{word.text}`", word.span, suggest(word.text, known))

    def _expect_check(self, name: str | None, node: ast.Node, names: _ChecksByName) -> None:
        if (
            name is not None
            and self._parsed_without_errors
            and not any(_could_be_named(c, name) for c in names.values())
        ):
            self._report(f"this rubric has no check `{name}`", node.span, suggest(name, names))

    def _block(
        self, body: list[ast.Statement], scope: Scope, names: _ChecksByName, nested: bool = True
    ) -> None:
        for node in body:
            match node:
                case ast.Let():
                    self._let(node, scope)
                case ast.FunctionDefinition():
                    self._function(node, scope)
                case ast.PassIf():
                    self._pass_if(node, scope)
                case ast.Check():
                    self._check(node, scope, names)
                case ast.Loop():
                    self._loop(node, scope, names)
                case ast.Branch():
                    self._branch(node, scope, names)
                case _ if nested:
                    self._report(
                        "this statement is not allowed inside `for` or `if`",
                        node.span,
                        "move it out to the rubric's own block",
                    )
                case ast.Example():
                    self._example(node, scope)

    def _loop(self, node: ast.Loop, scope: Scope, names: _ChecksByName) -> None:
        self._expect_facts_only(node.over, scope, "`for`")
        targets = self._expressions.define_targets(node.targets, node.over)
        outer_iterations = self._iterations
        self._iterations *= self._program.shapes[node.over].length
        if outer_iterations <= limits.CHECKS_PER_EPISODE < self._iterations:
            message = f"these loops expand to more than {limits.CHECKS_PER_EPISODE:,} checks"
            self._report(message, node.over.span, "test the items in one check, with `all(…)`")
        self._loops += 1
        self._block(node.body, scope.inner(targets).inner(), names)
        self._loops -= 1
        self._iterations = outer_iterations
        self._warn_of_constant_names(node)

    def _branch(self, node: ast.Branch, scope: Scope, names: _ChecksByName) -> None:
        self._expect_facts_only(node.condition, scope, "`if`")
        self._expressions.expect_boolean(node.condition)
        # Only one branch applies, so the two may use the same names.
        else_names = dict(names) if node.otherwise else {}
        self._block(node.body, scope.inner(), names)
        self._block(node.otherwise, scope.inner(), else_names)
        names.update(else_names)

    def _check(self, node: ast.Check, scope: Scope, names: _ChecksByName) -> None:
        self._expect_facts_only(node.name, scope, "a check's name")
        if not node.template.strip():
            self._report("this check's name is blank", node.name.span, "say what it checks")
        earlier = names.setdefault(node.template, node)
        if earlier is not node:
            hint = f"the first is at {earlier.span.at}"
            self._report(f"duplicate check name `{node.template}`", node.name.span, hint)
        if node.goal:
            self._expect_facts_only(node.goal, scope, "a goal")
        if isinstance(node.weight, ast.Expression):
            self._expect_fact(node.weight, scope, "a weight", Takes.NUMBER)
        if isinstance(node.bucket, ast.Expression):
            self._expect_fact(node.bucket, scope, "a bucket", Takes.TEXT)
        self._expressions.check(node.expression, scope)
        if self._program.shapes[node.expression].alone().kind is not Kind.NUMBER:
            self._expressions.expect_boolean(node.expression)
        elif node.role == "required":
            hint = "compare it with something; only a `scored` or `diagnostic` check can be a number"
            self._expressions.expect_boolean(node.expression, hint)
        else:
            self._expect_fraction(node.expression, "a check's value")
            if isinstance(call := self._program.resolve(node.expression), ast.Call) and isinstance(
                self._program.meaning(call), MemberCount
            ):
                hint = "write `exists(…)`, or divide it by the count that earns full credit"
                message = "a count of 2 or more is an error here, since a check's value is from 0 to 1"
                self._program.mistakes.append(Mistake(message, node.expression.span, hint, "warning"))

    def _pass_if(self, node: ast.PassIf, scope: Scope) -> None:
        if self._loops:
            self._report("`pass if` is not allowed inside `for`", node.span, "move it out of the loop")
        self._expect_fact(node.threshold, scope, "the minimum score", Takes.NUMBER)
        self._expect_fraction(node.threshold, "a score")

    def _expect_fraction(self, node: ast.Expression, noun: str) -> None:
        match self._program.resolve(node):
            case ast.Literal(value=int(number) | float(number)) if not 0 <= number <= 1:
                self._report(f"{noun} is from 0 to 1, found {number}", node.span, "write 70% as `0.7`")

    def _expect_fact(self, node: ast.Expression, scope: Scope, construct: str, takes: Takes) -> None:
        self._expect_facts_only(node, scope, construct)
        if not accepts(takes, shape := self._program.shapes[node]):
            message = f"{construct} must be {takes.value}, found {shape.kind.value}"
            self._report(message, node.span, "`number(…)` reads a number, and an f-string builds text")

    def _expect_facts_only(self, node: ast.Expression, scope: Scope, construct: str) -> None:
        _, info = self._expressions.check(node, scope)
        if span := info.reads_agent_output:
            hint = "it can read `task` and `meta`; inside a check, use `all`, `any` or `or`"
            self._report(f"{construct} cannot depend on what the agent did", span, hint)

    def _warn_of_constant_names(self, loop: ast.Loop) -> None:
        for node in loop.body:
            if isinstance(node, ast.Check) and isinstance(node.name, ast.Literal):
                hint = f'tell them apart with `f"… {{{loop.targets[0].text}}}"`'
                message = "every iteration of the loop gives this check the same name"
                self._program.mistakes.append(Mistake(message, node.name.span, hint, "warning"))

    def _example(self, node: ast.Example, scope: Scope) -> None:
        shape, info = self._expressions.check(node.episode, scope)
        if span := info.reads_episode:
            self._report(
                "an example's episode cannot depend on the episode being graded", span, "use literal values"
            )
        elif shape.kind not in (Kind.MAP, Kind.TEXT, Kind.ANY):
            message = f"expected an episode or the path of a dump, found {shape.kind.value}"
            self._report(
                message, node.episode.span, 'write `episode {"messages": […]}` or `episode "runs.jsonl"`'
            )
        if not node.expectations:
            self._report(
                "this example expects nothing", node.span, 'add `expect pass` or `expect "check" fail`'
            )


def _could_be_named(check: ast.Check, name: str) -> bool:
    """Whether `name` is the check's name as written, or one that its f-string could produce."""
    if name == check.template or not isinstance(check.name, ast.Template):
        return name == check.template
    # Each atomic group commits to the first match of its text, which keeps the time linear.
    pattern, gap = "", False
    for part in check.name.parts:
        if isinstance(part, str):
            pattern += f"(?>.*?{re.escape(part)})" if gap else re.escape(part)
        gap = not isinstance(part, str)
    return re.match(pattern, name, re.DOTALL) is not None
