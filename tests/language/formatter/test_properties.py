import re
from random import Random

import pytest

from rubric.language import syntax as ast
from rubric.language.formatter.formatting import format_source
from rubric.language.grammar import grammar
from rubric.language.parser import parse
from rubric.language.source import Source
from tests.language.formatter.random_rubrics import RubricGenerator, commented, spaced

pytestmark = pytest.mark.slow

SEEDS = range(60)


def formatted(text):
    return format_source(Source("made.rubric", text))


def without_spans(item):
    """The evaluator's syntax tree, which the formatter never sees, without its positions."""
    if isinstance(item, str) or not isinstance(item, list | ast.Node):
        return item
    if isinstance(item, list):
        return [without_spans(member) for member in item]
    return type(item), {
        name: without_spans(value) for name, value in ast.attributes(item).items() if name != "span"
    }


def syntax_tree(text):
    return without_spans(parse(Source("made.rubric", text), []).statements)


def words_and_comments(text):
    """In order, less the punctuation that may move to the other side of a comment."""
    found, position = [], 0
    for token in [*grammar().lex(text), None]:
        gap = text[position : token.start_pos if token else None]
        found += [comment.rstrip() for comment in re.findall("#.*", gap)]
        if token and token not in (",", ":", "and", "or", "where", "+", "*", "/", "%"):
            found += [".", token[1:]] if token.type == "FIELD" else [str(token)]
        position = token and token.end_pos
    return found


def test_formatting_is_idempotent_and_keeps_meaning_and_comments():
    for seed in SEEDS:
        random = Random(seed)
        before = commented(RubricGenerator(random).file(), random)
        after = formatted(before)
        assert formatted(after) == after, seed
        assert syntax_tree(after) == syntax_tree(before), seed
        assert words_and_comments(after) == words_and_comments(before), seed


def test_two_layouts_of_one_rubric_format_alike():
    for seed in SEEDS:
        random = Random(seed)
        tokens = RubricGenerator(random).file()
        following = [*tokens[1:], ""]
        bare = [t for t, after in zip(tokens, following, strict=True) if t != "," or after not in ")]}"]
        after = formatted(spaced(tokens, random))
        assert after == formatted(spaced(bare, random)), seed
        assert formatted(after) == after, seed
        assert not re.search(r"[ \t]\n", after.replace("lines  \n", "")), seed
