"""The static analysis of what an expression reads from an episode.

`ReadAnalysis.of` says which streams, facts, keys and variables a node reads, and `ReadAnalysis.origins` where
its value comes from.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple, TypeVar

from rubric.language import syntax as ast
from rubric.language.field_paths import ANY_NAME, FieldPath
from rubric.language.meanings import Pairs, SelectsMember
from rubric.language.program import Program, Variable
from rubric.language.shapes import ANY, BUILT_IN, PRE_RUN_KEYS, Kind
from rubric.support.memo import Memo

_Item = TypeVar("_Item")
_ROOTS: dict[str, FieldPath] = {
    "calls": ("calls", ANY_NAME),
    "effects": ("effects", ANY_NAME),
    "replies": ("replies",),
    "final": ("replies",),
    "user": ("user",),
    "system": ("system",),
    "transcript": ("transcript",),
    "reasoning": ("reasoning",),
    "episode": ("episode",),
    "task": ("episode", "task"),
    "meta": ("episode", "meta"),
}
_STREAMS = frozenset(name for name, shape in BUILT_IN.items() if shape.is_many)


class Reads(NamedTuple):
    """What a node reads, directly or through `let`s.

    Attributes:
        names: The built-in names: streams such as `calls`, and `task`, `meta` and `episode`.
        episode_keys: The top-level keys of `episode`. `ANY_NAME` is a computed key, or the whole map.
        keys: Every constant key, of any value: `args` and `id` for `.args.id`.
        variables: The free variables, which a loop, quantifier or `where` around the node binds. Those in a
            `let` are left out, since a `let` is evaluated in the scope of its definition.
        text_functions: The functions that it calls which build new text, such as `lower` and `split`.
    """

    names: frozenset[str] = frozenset()
    episode_keys: frozenset[str] = frozenset()
    keys: frozenset[str] = frozenset()
    variables: frozenset[Variable] = frozenset()
    text_functions: frozenset[str] = frozenset()

    @property
    def streams(self) -> frozenset[str]:
        return self.names & _STREAMS


_NOTHING = Reads()
_READ_NOTHING = ast.Literal, ast.Word


@lru_cache(maxsize=1024)
def _only(name: str) -> frozenset[str]:
    return frozenset([name])


def _union(parts: Iterable[Reads]) -> Reads:
    distinct = set(parts) - {_NOTHING}
    if len(distinct) <= 1:
        return next(iter(distinct), _NOTHING)
    return Reads(*map(_merged, zip(*distinct, strict=True)))


def _merged(sets: Sequence[frozenset[_Item]]) -> frozenset[_Item]:
    """The union. If one set contains all the others, it is returned without copying."""
    largest = max(sets, key=len)
    return largest if all(map(largest.issuperset, sets)) else largest.union(*sets)


def _bound_variables(node: ast.Node) -> Sequence[Variable]:
    if isinstance(node, ast.FunctionDefinition):
        return node.parameters
    return [node] if isinstance(node, ast.Filter) else node.targets if isinstance(node, ast.Iteration) else []


def reach(program: Program, node: ast.Node) -> Iterator[ast.Node]:
    """The node, its descendants, and the definitions of all the `let`s and functions that they use."""
    waiting, followed = [node], set()
    while waiting:
        for inner in ast.walk(waiting.pop()):
            yield inner
            binder = program.binders.get(inner) if isinstance(inner, ast.Name | ast.Call) else None
            if isinstance(binder, ast.Let) and binder not in followed:
                followed.add(binder)
                waiting.append(binder.value)


class ReadAnalysis:
    """Answers questions about the nodes of one checked program, and caches the answers."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._reads = Memo(self._shared_reads).__getitem__
        self._distinct_reads: dict[Reads, Reads] = {}
        self._origins = Memo(self._find_origins).__getitem__
        self._literal_texts = Memo(self._find_literal_texts).__getitem__

    def of(self, *nodes: ast.Node) -> Reads:
        """What the expressions or statements read, taken together."""
        return self._reads(nodes[0]) if len(nodes) == 1 else _union(map(self._reads, nodes))

    def of_program(self) -> Reads:
        """What any statement of any file reads, unused `let`s included."""
        return self.of(*(statement for file in self._program.files for statement in file.statements))

    def depends_on_agent(self, node: ast.Expression) -> bool:
        """Whether the value can depend on what happened in the run, and not only on the task and settings."""
        reads = self._reads(node)
        return (
            bool(reads.streams or reads.episode_keys - PRE_RUN_KEYS)
            or node in self._program.semantic
            or any(map(self.depends_on_agent, filter(None, map(self.collection, reads.variables))))
        )

    def origins(self, node: ast.Expression) -> tuple[FieldPath, ...]:
        """The paths in an episode that the value comes from. Empty if they are not known."""
        return self._origins(node)

    def collection(self, variable: ast.Node) -> ast.Expression | None:
        """The collection that a variable ranges over."""
        return self._collections.get(variable)

    def literal_texts(self, node: ast.Expression) -> tuple[str, ...]:
        """The string literals that the value, or an item of it, can be."""
        return self._literal_texts(node)

    @cached_property
    def _binding_nodes(self) -> list[ast.Iteration | ast.Filter]:
        kinds = ast.Iteration | ast.Filter
        return [node for node in self._program.nodes() if isinstance(node, kinds)]

    @cached_property
    def _collections(self) -> dict[ast.Node, ast.Expression]:
        """The collection that each variable ranges over."""
        collections: dict[ast.Node, ast.Expression] = {}
        for node in self._binding_nodes:
            if isinstance(node, ast.Iteration):
                collections |= dict.fromkeys(node.targets, node.over)
            else:
                collections[node] = node.base
        return collections

    @cached_property
    def _paired_variables(self) -> dict[ast.Node, ast.Expression | None]:
        """The variables of each `for a, b in XS`, with the list that each is an item of, if that is known."""
        variables: dict[ast.Node, ast.Expression | None] = {}
        for loop in self._binding_nodes:
            if isinstance(loop, ast.Iteration) and len(loop.targets) > 1:
                variables |= dict.fromkeys(loop.targets)
                over = self._program.resolve(loop.over)
                if isinstance(over, ast.Call) and isinstance(self._program.meaning(over), Pairs):
                    variables |= zip(loop.targets, over.arguments, strict=False)
        return variables

    def _shared_reads(self, node: ast.Node) -> Reads:
        """Many nodes read the same things, and sets are large, so equal results share one object."""
        reads = self._find_reads(node)
        return self._distinct_reads.setdefault(reads, reads)

    def _find_reads(self, node: ast.Node) -> Reads:
        if isinstance(node, ast.Name | ast.Current):
            return self._reads_of_reference(node)
        if isinstance(node, ast.Call) and node in self._program.functions:
            return self._reads(self._program.binders[node])
        if isinstance(node, ast.Access) and (key := ast.constant_key(node)):
            keys = _only(key)
            if self._program.is_built_in(node.base, "episode"):
                return Reads(_only("episode"), episode_keys=keys, keys=keys)
            return _union([self._reads(node.base), Reads(keys=keys)])
        parts = (part for part in ast.children(node) if not isinstance(part, _READ_NOTHING))
        reads = _union(map(self._reads, parts))
        if isinstance(node, ast.Call) and self._builds_text(node):
            return _union([reads, Reads(text_functions=frozenset([node.function.text]))])
        bound = _bound_variables(node)
        return (
            reads._replace(variables=reads.variables.difference(bound) or _NOTHING.variables)
            if bound
            else reads
        )

    def _builds_text(self, call: ast.Call) -> bool:
        shape = self._program.shapes.get(call, ANY)
        is_text = (shape.one() if shape.is_many else shape).kind is Kind.TEXT
        return is_text and not isinstance(self._program.meaning(call), SelectsMember)

    def _reads_of_reference(self, node: ast.Name | ast.Current) -> Reads:
        binder = self._program.binders.get(node)
        if isinstance(binder, ast.Substitution):
            return self._reads(binder.value)
        if isinstance(binder, ast.Let):
            return self._reads(binder.value)._replace(variables=_NOTHING.variables)
        if binder is not None:
            return Reads(variables=frozenset([binder]))
        if isinstance(node, ast.Current):
            return _NOTHING
        return Reads(
            frozenset([node.name]), episode_keys=frozenset([ANY_NAME] if node.name == "episode" else [])
        )

    def _find_literal_texts(self, node: ast.Expression) -> tuple[str, ...]:
        match self._program.resolve(node):
            case ast.Literal(value=str(text)):
                return (text,)
            case ast.ListOf(items=parts):
                return tuple(dict.fromkeys(text for part in parts for text in self.literal_texts(part)))
            case ast.Sum(operands=parts) if all(map(self._is_list_or_sum, parts)):
                return tuple(dict.fromkeys(text for part in parts for text in self.literal_texts(part)))
            case ast.Name() as name if collection := self._collection_of(name):
                return self.literal_texts(collection)
        return ()

    def _is_list_or_sum(self, node: ast.Expression) -> bool:
        return isinstance(self._program.resolve(node), ast.ListOf | ast.Sum)

    def _collection_of(self, node: ast.Expression) -> ast.Expression | None:
        """The collection that a name is a whole item of, so not a key or a value of a map."""
        binder = self._program.binders.get(node)
        return self._paired_variables.get(binder, self._collections.get(binder)) if binder else None

    def _find_origins(self, node: ast.Expression) -> tuple[FieldPath, ...]:
        program = self._program
        node = program.resolve(node)
        binder = program.binders.get(node)
        match node:
            case ast.Current() if isinstance(binder, ast.Filter):
                return self.origins(binder)
            case ast.Name(name=name) if binder is None:
                return (_ROOTS[name],) if name in _ROOTS else ()
            case ast.Name() if collection := self._collection_of(node):
                return self.origins(collection)
            case ast.Comprehension(body=body):
                return self.origins(body)
            case ast.Filter(base=base):
                return self._narrowed_to_tools(self.origins(base), node)
            case ast.Access(base=base, key=ast.Literal(value=int())):
                return self.origins(base)
            case ast.Access(base=base, key=key) if program.is_built_in(base, "effects"):
                return tuple(("effects", name) for name in self.literal_texts(key) or [ANY_NAME])
            case ast.Access(base=base) if (field := ast.constant_key(node)) is not None:
                return tuple((*path, field) for path in self.origins(base))
            case ast.Call(arguments=[members, *_]) if isinstance(program.meaning(node), SelectsMember):
                return self.origins(members)
            case ast.Sum(operands=parts) | ast.ListOf(items=parts) if all(map(self.origins, parts)):
                return tuple(dict.fromkeys(path for part in parts for path in self.origins(part)))
        return ()

    def _narrowed_to_tools(self, paths: tuple[FieldPath, ...], node: ast.Filter) -> tuple[FieldPath, ...]:
        """`calls where .name == "refund"` has the arguments of that tool only."""
        if paths != (_ROOTS["calls"],):
            return paths
        condition = self._program.resolve(node.condition)
        for test in condition.operands if isinstance(condition, ast.And) else [condition]:
            match test:
                case ast.Compare(left=ast.Access(base=ast.Current()) as left, operator="==" | "in"):
                    names = self._program.resolve(test.right)
                    parts = names.items if isinstance(names, ast.ListOf) else [names]
                    if ast.constant_key(left) == "name" and all(map(self.literal_texts, parts)):
                        return tuple(("calls", tool) for tool in self.literal_texts(names))
        return paths
