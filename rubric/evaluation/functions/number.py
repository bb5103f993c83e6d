"""`number`: parses a text as a number."""

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal

from rubric.evaluation.frame import Frame
from rubric.evaluation.function import Function
from rubric.evaluation.functions.numeric import checked_number, from_decimal
from rubric.evaluation.operands import Operand
from rubric.evaluation.values import TYPE_MISMATCH, is_number
from rubric.language.shapes import Kind
from rubric.language.signatures import Parameter, Signature, Takes, one
from rubric.model.unknown import NO_EVIDENCE, Unknown
from rubric.support.cell import value_of

_MAX_CHARACTERS = 1000
_MAX_EXPONENT = 300
# It reads the output of `_in_ascii`, where `$` stands for any currency sign.
_NUMBER = re.compile(
    r"""
    (?: [-+]? \$\ ? | \$\ ?[-+] | [-+] )?
    (?: (?P<numerator> \d+ ) / (?P<denominator> \d+ )
      | (?P<decimal> (?: (?: [1-9]\d{0,2} (?:,\d{3})+ | \d+ ) (?:\.\d*)? | \.\d+ ) (?: [eE][-+]?\d{1,4} )? )
    )
    (?: \ ?\$ )?
    """,
    re.VERBOSE | re.ASCII,
)
_NOT_A_NUMBER = Unknown(NO_EVIDENCE, "the text is not a number")
_SIGNS = {"\u2212": "-", "\u2044": "/", "\u00a0": " ", "\u202f": " "}


def number(_: Frame, text: object) -> float | Unknown:
    if is_number(value_of(text)) or not isinstance(text, str):
        return checked_number("number", text)
    found = _parse(text.strip())
    return _NOT_A_NUMBER if found is None else found


def _name_the_text(unknown: Unknown, operands: Sequence[Operand], values: Sequence[object]) -> Unknown:
    """The agent has no control over a task fact, so one that is not a number is an error."""
    if unknown is not _NOT_A_NUMBER:
        return unknown
    operand, text = operands[0], operands[0].show(str(values[0]))
    if operand.is_task_fact:
        # Not `missing_fact`, which `has` would take for false.
        return Unknown(TYPE_MISMATCH, f"`{operand.source}` is {text}, which is not a number")
    return Unknown(NO_EVIDENCE, f"{text} is not a number")


def _parse(text: str) -> float | None:
    if len(text) > _MAX_CHARACTERS:
        return None
    if not text.isascii():
        # Digits of two scripts are not one number: in Arabic-Indic, zero looks like a decimal point.
        if len({ord(char) - int(char) for char in text if char.isdecimal()}) > 1:
            return None
        text = "".join(map(_in_ascii, text))
    match = _NUMBER.fullmatch(text)
    if not match or text.count("$") > 1:
        return None
    if match["decimal"]:
        amount = Decimal(match["decimal"].replace(",", ""))
    elif denominator := Decimal(match["denominator"]):
        amount = Decimal(match["numerator"]) / denominator
    else:
        return None
    if amount and not -_MAX_EXPONENT <= amount.adjusted() < _MAX_EXPONENT:
        return None
    is_exact = amount == int(amount) and "e" not in text.lower()
    size = int(amount) if is_exact else from_decimal(amount)
    return -size if "-" in text[: match.start("decimal" if match["decimal"] else "numerator")] else size


def _in_ascii(char: str) -> str:
    if char.isdecimal():
        return str(int(char))
    return "$" if unicodedata.category(char) == "Sc" else _SIGNS.get(char, char)


NUMBER = Function(
    Signature(
        "number",
        "Parses the whole text as a number, such as `1,250`, `$20` or `3/4`. "
        "Other text fails the check, or is an error if it is a task fact.",
        (Parameter("text", Takes.SCALAR, kinds=(Kind.TEXT, Kind.NUMBER)),),
        returns=one(Kind.NUMBER),
    ),
    number,
    refine_unknown=_name_the_text,
)
