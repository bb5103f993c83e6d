"""Loads lark's parser for grammar/rubric.lark.

Building its LALR table takes longer than all the rest of a small run, so the table is stored in
grammar/rubric.lalr.json. After a change to the grammar or to lark's pinned version, write it again with
`python -m rubric.language.grammar`.
"""

import hashlib
import json
from functools import cache
from typing import Any

import lark
from lark import Lark
from lark.grammar import Rule
from lark.lexer import TerminalDef

from rubric.support.resources import GRAMMAR

_SOURCE = GRAMMAR / "rubric.lark"
TABLE = GRAMMAR / "rubric.lalr.json"


@cache
def grammar() -> Lark:
    """The parser. The stored table is used only with the grammar and the lark that it was built from."""
    stored = json.loads(TABLE.read_bytes(), object_hook=_with_integer_keys)
    return Lark.load(stored) if stored["built_from"] == table_inputs() else build_grammar()


@cache
def build_grammar(keep_all_tokens: bool = False) -> Lark:
    """With `keep_all_tokens`, the parser's trees have exactly the tokens of the text."""
    return Lark(
        _SOURCE.read_text(encoding="utf-8"),
        parser="lalr",
        lexer="basic",
        start=["file", "expr"],
        propagate_positions=not keep_all_tokens,
        keep_all_tokens=keep_all_tokens,
        maybe_placeholders=not keep_all_tokens,
    )


def table_inputs() -> dict[str, str]:
    digest = hashlib.sha256(_SOURCE.read_text(encoding="utf-8").encode()).hexdigest()
    return {"grammar": digest, "lark": lark.__version__}


def _with_integer_keys(entries: dict[str, Any]) -> dict[str | int, Any]:
    return {int(key) if key.isdigit() else key: value for key, value in entries.items()}


def _write_table() -> None:
    data, memo = build_grammar().memo_serialize([TerminalDef, Rule])
    stored = {"built_from": table_inputs(), "data": data, "memo": memo}
    TABLE.write_text(json.dumps(stored, separators=(",", ":")) + "\n", encoding="utf-8")


if __name__ == "__main__":
    _write_table()
