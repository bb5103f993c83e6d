"""Decides from a rubric's text whether the evidence for the judge mixes speakers.

One episode cannot show it: in `user + replies`, the user may be the only one who spoke.
"""

from functools import cache

from rubric.evaluation.descriptions import written
from rubric.evaluation.frame import Frame, ValueClosure
from rubric.evaluation.values import Member
from rubric.language import syntax as ast
from rubric.language.program import Program
from rubric.language.reads import ReadAnalysis
from rubric.language.shapes import Kind

_NOBODY: frozenset[str] = frozenset()
# Calls count as a separate speaker here, so that `.result` can change the speaker to the tool.
_VOICES = {
    "transcript": ("user", "system", "agent", "calls"),
    "user": ("user",),
    "system": ("system",),
    "reasoning": ("reasoning",),
    "calls": ("calls",),
    **dict.fromkeys(("replies", "final", "effects"), ("agent",)),
}


class MixedEvidence(list[Member]):
    """Members that the judge must be shown with their speakers."""


def marked_if_mixed(
    evidence: ValueClosure, node: ast.Expression, program: Program, reads: ReadAnalysis
) -> ValueClosure:
    """The compiled first argument of a judged function, as `MixedEvidence` if it can mix speakers."""
    if _speaker_count(node, program, reads) < 2:
        return evidence

    def evaluate(frame: Frame) -> object:
        members = evidence(frame)
        return MixedEvidence(members) if type(members) is list else members

    return evaluate


def joined_speakers_warning(node: ast.Expression, program: Program, reads: ReadAnalysis) -> str | None:
    """A warning if the evidence is one text that joins several speakers' words, with no label for them."""
    if _speaker_count(node, program, reads) > 1 or _speaker_count(node, program, reads, into_texts=True) < 2:
        return None
    return (
        f"{node.span.at}: `{written(node)}` joins text from several speakers, so the judge is not told "
        "who said what; give it the events, as in `user + replies`, or put the rest in `context=`"
    )


def _speaker_count(
    node: ast.Expression, program: Program, reads: ReadAnalysis, into_texts: bool = False
) -> int:
    voices = _voices(node, program, reads, into_texts)
    return len({"agent" if voice == "calls" else voice for voice in voices})


def _has_label(node: ast.Expression) -> bool:
    """Whether a joined text has fixed words of its own, such as `Question:`."""
    match node:
        case ast.Literal(value=str(text)):
            return any(map(str.isalpha, text))
        case ast.Template(parts=parts):
            return any(isinstance(part, str) and any(map(str.isalpha, part)) for part in parts)
        case ast.Sum(operands=operands):
            return any(map(_has_label, operands))
    return False


def _voices(root: ast.Expression, program: Program, reads: ReadAnalysis, into_texts: bool) -> frozenset[str]:
    """Whose events the values can come from. What a condition or a key reads is not among them.

    A joined text comes from no event. With `into_texts`, its parts count, unless it has labels.
    """

    @cache
    def find(node: ast.Node) -> frozenset[str]:
        node = program.resolve(node) if isinstance(node, ast.Name | ast.Call) else node
        match node:
            case ast.Name() | ast.Current() if (binder := program.binders.get(node)) is not None:
                return _NOBODY if (over := reads.collection(binder)) is None else find(over)
            case ast.Name(name=name):
                return frozenset(_VOICES.get(name, ()))
            case ast.Access(base=base) if ast.constant_key(node) == "result":
                return frozenset("tool" if voice == "calls" else voice for voice in find(base))
            case ast.Access(base=base) | ast.Filter(base=base):
                return find(base)
            case ast.Call(arguments=[first, *_]):
                return find(first)
            case ast.Template() | ast.Sum() if into_texts and not _has_label(node):
                pass
            case ast.Template() | ast.MapOf():
                return _NOBODY
            case ast.Sum() if program.shapes[node].kind in (Kind.TEXT, Kind.NUMBER):
                return _NOBODY
        return _NOBODY.union(*map(find, ast.children(node)))

    return find(root)
