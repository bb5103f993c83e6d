"""Converts lark's parse tree to the syntax tree."""

from typing import NamedTuple, TypeVar

from lark import Token, Transformer, v_args
from lark.tree import Meta

from rubric.language import literals
from rubric.language import syntax as ast
from rubric.language.mistakes import Mistake
from rubric.language.source import Source, Span
from rubric.language.syntax import Expression, Statement, Word
from rubric.language.tokens import span_of
from rubric.support.errors import suggest

# The options of a check, each with an example for hints.
MODIFIERS = {
    "bucket": '`bucket content` or `bucket f"{task.topic}"`',
    "weight": "`weight 2` or `weight (task.points)`",
    "goal": '`goal "Open the gate."`',
}

_Root = TypeVar("_Root")
_Child = TypeVar("_Child")


class _Modifier(NamedTuple):
    """An option of a check, such as `weight 2`."""

    name: Word
    value: Word | Expression
    is_computed: bool = False


@v_args(inline=True, meta=True)
class TreeBuilder(Transformer[Token, _Root]):
    """Each public method is named for a rule in grammar/rubric.lark, and takes that rule's children.

    The type parameter is the result of the rule that parsing started from.
    """

    def __init__(
        self, source: Source, mistakes: list[Mistake], parse_embedded: literals.ParseEmbedded
    ) -> None:
        super().__init__(visit_tokens=False)
        self._source = source
        self._mistakes = mistakes
        self._parse_embedded = parse_embedded

    def _span(self, meta: Meta) -> Span:
        return Span(self._source, meta.start_pos, meta.end_pos)

    def _word(self, token: Token) -> Word:
        return Word(span_of(self._source, token), str(token))

    def _string(self, token: Token) -> ast.Literal | ast.Template:
        return literals.string(token, span_of(self._source, token), self._mistakes, self._parse_embedded)

    def _constant_text(self, token: Token) -> str:
        node = self._string(token)
        if isinstance(node, ast.Template):
            self._mistakes.append(Mistake("an f-string is not allowed here", node.span, "use plain text"))
            return node.written
        if not str(node.value).strip():
            self._mistakes.append(
                Mistake("this text is blank", node.span, "write something between the quotes")
            )
        return str(node.value)

    def _optional_text(self, token: Token | None) -> str | None:
        return None if token is None else self._constant_text(token)

    def _expect_word(self, token: Token | None, wanted: str) -> None:
        if token is not None and token != wanted:
            hint = 'an example starts with `episode {…}`, `episode "file"` or `episode "file" id "ep-1"`'
            self._mistakes.append(
                Mistake(f"expected `{wanted}`, found `{token}`", self._word(token).span, hint)
            )

    def _as_list(self, _: Meta, *children: _Child) -> list[_Child]:
        return list(children)

    file = block = targets = modifiers = expectations = entry = _as_list

    def import_(self, meta: Meta, path: Token) -> ast.Import:
        return ast.Import(self._span(meta), self._constant_text(path))

    def rubric(self, meta: Meta, name: Token, globs: list[str], body: list[Statement]) -> ast.RubricBlock:
        return ast.RubricBlock(self._span(meta), self._constant_text(name), globs, body)

    def globs(self, _: Meta, *globs: Token) -> list[str]:
        return [self._constant_text(token) for token in globs]

    def let(self, meta: Meta, name: Word, value: Expression) -> ast.Let:
        return ast.Let(self._span(meta), name, value)

    def function(self, meta: Meta, name: Token, *rest: Word | Expression) -> ast.FunctionDefinition:
        body = rest[-1]
        assert isinstance(body, Expression)
        parameters = [word for word in rest if isinstance(word, Word)]
        return ast.FunctionDefinition(self._span(meta), self._word(name), parameters, body)

    def pass_if(self, meta: Meta, _: Token, condition: Expression) -> ast.PassIf:
        match condition:
            case ast.Compare(left=ast.Name(name="score"), operator=">=" | ">" as operator, right=threshold):
                return ast.PassIf(self._span(meta), operator, threshold)
            case ast.Compare(left=threshold, operator="<=" | "<" as operator, right=ast.Name(name="score")):
                return ast.PassIf(self._span(meta), operator.replace("<", ">"), threshold)
        hint = "write `pass if score >= 0.7`, and make any other condition a `required` check"
        self._mistakes.append(Mistake("`pass if` takes only a minimum for `score`", condition.span, hint))
        return ast.PassIf(self._span(meta), ">=", ast.Invalid(condition.span))

    def loop(self, meta: Meta, targets: list[Word], over: Expression, body: list[Statement]) -> ast.Loop:
        return ast.Loop(self._span(meta), targets, over, body)

    def branch(
        self,
        meta: Meta,
        condition: Expression,
        body: list[Statement],
        otherwise: ast.Branch | list[Statement] | None,
    ) -> ast.Branch:
        rest: list[Statement] = [otherwise] if isinstance(otherwise, ast.Branch) else otherwise or []
        return ast.Branch(self._span(meta), condition, body, rest)

    def check(
        self,
        meta: Meta,
        hidden: Token | None,
        role: Token,
        name: Token,
        modifiers: list[_Modifier],
        expression: Expression,
    ) -> ast.Check:
        check = ast.Check(self._span(meta), role.value, self._string(name), expression, hidden is not None)
        seen = set()
        for word, value, is_computed in modifiers:
            if word.text in seen:
                self._mistakes.append(Mistake(f"`{word.text}` is given twice", word.span, "remove one"))
            seen.add(word.text)
            self._apply_modifier(check, word, value, is_computed)
        return check

    def _apply_modifier(
        self, check: ast.Check, word: Word, value: Word | Expression, is_computed: bool
    ) -> None:
        match word.text, value:
            case "bucket", Word(text=bucket) | ast.Literal(value=str(bucket)):
                check.bucket = bucket
                if value.span.text.startswith('"{') and bucket.endswith("}"):
                    hint = 'write `bucket f"…"` to insert values'
                    self._mistakes.append(
                        Mistake("the braces in this bucket are plain text", value.span, hint, "warning")
                    )
            case "weight", ast.Literal(value=int(weight) | float(weight)) if not isinstance(weight, bool):
                check.weight = weight
                if weight < 0 and check.role != "scored":
                    hint = 'write a penalty as `scored "name" weight -1: …`'
                    self._mistakes.append(
                        Mistake("only a `scored` check can have a negative weight", value.span, hint)
                    )
            case "goal", (ast.Literal(value=str()) | ast.Template()) as goal:
                check.goal = goal
            case _, ast.Invalid():
                pass
            case "bucket", Expression() as computed if is_computed or isinstance(value, ast.Template):
                check.bucket = computed
            case "weight", Expression() as computed if is_computed:
                check.weight = computed
            case name, _ if name in MODIFIERS:
                hint = f"write it like {MODIFIERS[name]}"
                self._mistakes.append(Mistake(f"`{name}` cannot be `{value.span.text}`", value.span, hint))
            case name, _:
                self._mistakes.append(
                    Mistake(f"unknown option `{name}`", word.span, suggest(name, MODIFIERS))
                )

    def modifier(
        self, _: Meta, name: Token, first: Word | Token | None, number: Token | None = None
    ) -> _Modifier:
        """Before a number, `first` is its minus sign or None. Otherwise it is the value."""
        word = self._word(name)
        if number is not None:
            amount = literals.number(span_of(self._source, number), self._mistakes)
            return _Modifier(word, _negated(amount.span, amount) if first else amount)
        assert first is not None
        return _Modifier(word, first if isinstance(first, Word) else self._string(first))

    def computed_modifier(self, _: Meta, name: Token, value: Expression) -> _Modifier:
        return _Modifier(self._word(name), value, is_computed=True)

    def example(
        self,
        meta: Meta,
        name: Token,
        episode_word: Token,
        episode: Expression,
        id_word: Token | None,
        episode_id: Token | None,
        expectations: list[ast.Expectation | ast.ExpectedScore],
    ) -> ast.Example:
        self._expect_word(episode_word, "episode")
        self._expect_word(id_word, "id")
        return ast.Example(
            self._span(meta),
            self._constant_text(name),
            episode,
            self._optional_text(episode_id),
            expectations,
        )

    def expectation(self, meta: Meta, check: Token | None, status: Token) -> ast.Expectation:
        return ast.Expectation(self._span(meta), self._optional_text(check), self._word(status))

    def expected_score(
        self, meta: Meta, check: Token | None, word: Token, number: Token
    ) -> ast.ExpectedScore:
        if word != "score":
            hint = "write `expect score 0.75`; a status takes no number"
            self._mistakes.append(Mistake(f"expected `score`, found `{word}`", self._word(word).span, hint))
        score = 0.0
        match literals.number(span_of(self._source, number), self._mistakes):
            case ast.Literal(value=int(written) | float(written)) if written <= 1 and number[-1].isdigit():
                score = written
            case ast.Literal(span=span):
                message = f"a score is from 0 to 1, found {number}"
                self._mistakes.append(Mistake(message, span, "write 70% as `0.7`"))
        return ast.ExpectedScore(self._span(meta), self._optional_text(check), score)

    def waiver(
        self, meta: Meta, code: Token, check: Token | None, tasks: Token | None, reason: Token
    ) -> ast.Waiver:
        scope = self._optional_text(check), self._optional_text(tasks)
        return ast.Waiver(self._span(meta), self._word(code), *scope, self._constant_text(reason))

    def name(self, _: Meta, token: Token) -> Word:
        return self._word(token)

    def filter(self, meta: Meta, base: Expression, condition: Expression) -> Expression:
        return ast.Filter(self._span(meta), base, condition)

    def disjunction(self, meta: Meta, *operands: Expression) -> Expression:
        return ast.Or(self._span(meta), list(operands))

    def conjunction(self, meta: Meta, *operands: Expression) -> Expression:
        return ast.And(self._span(meta), list(operands))

    def not_(self, meta: Meta, operand: Expression) -> Expression:
        return ast.Not(self._span(meta), operand)

    def compare(self, meta: Meta, left: Expression, operator: str, right: Expression) -> Expression:
        return ast.Compare(self._span(meta), left, operator, right)

    def comparator(self, _: Meta, *tokens: Token) -> str:
        return " ".join(tokens)

    def sum(self, meta: Meta, *children: Expression | Token) -> Expression:
        operands = [child for child in children if isinstance(child, Expression)]
        return ast.Sum(self._span(meta), operands, [str(sign) for sign in children[1::2]])

    def product(self, meta: Meta, *children: Expression | Token) -> Expression:
        operands = [child for child in children if isinstance(child, Expression)]
        return ast.Product(self._span(meta), operands, [str(sign) for sign in children[1::2]])

    def steps(self, meta: Meta, amount: Expression) -> Expression:
        return ast.Steps(self._span(meta), amount)

    def negate(self, meta: Meta, _: Token, operand: Expression) -> Expression:
        return _negated(self._span(meta), operand)

    def field(self, meta: Meta, base: Expression, name: Word | Token) -> Expression:
        key = ast.Literal(name.span, name.text) if isinstance(name, Word) else self._field_key(name)
        return ast.Access(self._span(meta), base, key)

    def current_field(self, meta: Meta, token: Token) -> Expression:
        span = self._span(meta)
        return ast.Access(span, ast.Current(span._replace(end=span.start + 1)), self._field_key(token))

    def _field_key(self, token: Token) -> ast.Literal:
        span = span_of(self._source, token)
        return ast.Literal(span._replace(start=span.start + 1), token[1:])

    def index(self, meta: Meta, base: Expression, key: Expression) -> Expression:
        return ast.Access(self._span(meta), base, key)

    def string(self, _: Meta, token: Token) -> Expression:
        return self._string(token)

    def number(self, meta: Meta, _: Token) -> Expression:
        return literals.number(self._span(meta), self._mistakes)

    def constant(self, meta: Meta, token: Token) -> Expression:
        return ast.Literal(self._span(meta), {"true": True, "false": False, "null": None}[token])

    def reference(self, _: Meta, word: Word) -> Expression:
        return ast.Name(word.span, word.text)

    def current(self, meta: Meta) -> Expression:
        return ast.Current(self._span(meta))

    def list_(self, meta: Meta, *items: Expression) -> Expression:
        return ast.ListOf(self._span(meta), list(items))

    def map_(self, meta: Meta, *entries: list[Expression]) -> Expression:
        return ast.MapOf(self._span(meta), [key for key, _ in entries], [value for _, value in entries])

    def option(self, meta: Meta, name: Token, value: Expression) -> ast.Option:
        return ast.Option(self._span(meta), self._word(name), value)

    def call(self, meta: Meta, function: Token, *given: Expression | ast.Option) -> Expression:
        arguments = [item for item in given if not isinstance(item, ast.Option)]
        options = [item for item in given if isinstance(item, ast.Option)]
        return ast.Call(self._span(meta), self._word(function), arguments, options)

    def quantifier(
        self, meta: Meta, function: Token, body: Expression, targets: list[Word], over: Expression
    ) -> Expression:
        return ast.Quantifier(self._span(meta), self._word(function), body, targets, over)

    def comprehension(
        self, meta: Meta, body: Expression, targets: list[Word], over: Expression
    ) -> Expression:
        return ast.Comprehension(self._span(meta), body, targets, over)

    def group(self, _: Meta, inner: Expression) -> Expression:
        return inner


def _negated(span: Span, operand: Expression) -> Expression:
    match operand:
        case ast.Literal(value=int(amount) | float(amount)) if not isinstance(amount, bool):
            return ast.Literal(span, -amount)
    return ast.Sum(span, [ast.Literal(span, 0), operand], ["-"])
