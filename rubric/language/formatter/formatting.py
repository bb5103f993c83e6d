"""Formats text, bytes or a file, and verifies that only the layout changed."""

from pathlib import Path

from lark import LarkError

from rubric.inputs.limits import size_in_words
from rubric.inputs.text import decode_text
from rubric.language import limits
from rubric.language.formatter.concrete import ConcreteTree, parse_concrete, significant_content
from rubric.language.formatter.layout import build_layout
from rubric.language.formatter.printer import render
from rubric.language.mistakes import InvalidRubric, Mistake
from rubric.language.parser import parse
from rubric.language.source import Source
from rubric.support.errors import RubricError
from rubric.support.files import replacing


def format_source(source: Source) -> str:
    """Raises InvalidRubric at a syntax error. Names, imports and plugins are never looked up."""
    mistakes: list[Mistake] = []
    parse(source, mistakes)
    if errors := [mistake for mistake in mistakes if mistake.severity == "error"]:
        raise InvalidRubric(sorted(errors, key=lambda mistake: mistake.span.start))
    concrete = parse_concrete(source.text)
    text = render(build_layout(concrete))
    if text != source.text and not _has_same_content(text, concrete):
        raise RubricError(
            f"formatting would change the meaning of `{source.name}`, so the file was left unchanged",
            "this is a bug in `rubric fmt`; please report it with the file",
        )
    return text


def _has_same_content(text: str, original: ConcreteTree) -> bool:
    try:
        return significant_content(parse_concrete(text)) == significant_content(original)
    except LarkError:
        return False


def format_bytes(data: bytes, name: str) -> bytes:
    """Text that is already formatted is returned byte for byte. CRLF line ends stay CRLF."""
    if len(data) > limits.FILE_BYTES:
        raise RubricError(f"`{name}` is larger than the limit of {size_in_words(limits.FILE_BYTES)}")
    before = decode_text(data, name)
    after = format_source(Source(name, before))
    if after == before:
        return data
    uses_crlf = 2 * data.replace(b"\0", b"").count(b"\r\n") > before.count("\n")
    return (after.replace("\n", "\r\n") if uses_crlf else after).encode()


def format_file(path: Path, write: bool) -> bool:
    """Returns whether formatting changes the file, which is rewritten only if `write` is set."""
    try:
        with path.open("rb") as stream:
            before = stream.read(limits.FILE_BYTES + 1)
    except OSError as error:
        raise RubricError(f"cannot read `{path}`: {(error.strerror or '').lower()}") from None
    after = format_bytes(before, str(path))
    if write and after != before:
        with replacing(path) as output:
            output.write(after)
    return after != before
