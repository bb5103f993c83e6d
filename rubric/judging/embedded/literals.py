"""Exact matching of ids, numbers, times and currencies, since the model confuses values that look alike."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Literal, NamedTuple

_SMALL_NUMBERS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen""".split()  # noqa: SIM905
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth".split()  # noqa: SIM905
_NUMBER_WORDS = {word: value for value, word in enumerate(_SMALL_NUMBERS)} | {
    word: 20 + 10 * index for index, word in enumerate(_TENS)
}
_QUANTITY_WORDS = (
    {word: value for value, word in enumerate(_ORDINALS, 1)}
    | {"no": 0, "none": 0, "a": 1, "an": 1, "once": 1, "single": 1}
    | {"twice": 2, "both": 2, "pair": 2, "couple": 2, "dozen": 12, "half": 50, "all": 100}
)
_SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_SHORT_SCALES = {"k": 10**3, "m": 10**6, "mn": 10**6, "b": 10**9, "bn": 10**9}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CURRENCIES = {
    "$": r"\$|\busd\b|\bdollars?\b",
    "€": r"€|\beur\b|\beuros?\b",
    "£": r"£|\bgbp\b|\bpounds?\b",
    "¥": r"¥|\bjpy\b|\byen\b",
}

_TOKEN = re.compile(r"[#@/]?\w(?:[\w.@/+-]{0,200}\w)?")
_QUANTITY = re.compile(
    r"[\d.,/+-]+(?:[a-z]{1,7}|(?:-[a-z]+)+)?|(?:usd|eur|gbp|jpy)[\d.]+|#\d+", re.IGNORECASE
)
_VERSION = re.compile(r"v?\d+(?:\.\d+){2,}|v\d+(?:\.\d+)*", re.IGNORECASE)
_NAME_LIKE = re.compile(r"\d|\w_\w|^[#@/]\w|\w@\w|\w\w\.[a-z]{2,4}$")
_CHANNEL = re.compile(
    r"^(?:[\w ]{0,20}(?:message|post|update|reply)s? (?:in|to|on)|\w+s(?: in| on| to)?) (#\w[\w-]*)"
)
_CLOCK = re.compile(
    r"(?<![\d.,:])(\d{1,2})(?:[:.](\d\d)(?::\d\d)?)? ?([ap])\.?m\b"
    r"|(?<![\d:])(\d{1,2}):(\d\d)(?::\d\d)?(?!\d)|\b(noon|midday|midnight)\b"
)
_NUMBER = re.compile(
    r"(?P<minus>(?<![\w)%.-])-[$€£¥]?|(?<=[$€£¥])-|\bminus [$€£¥]?)?"
    r"(?P<digits>\d{1,3}(?: ?, ?\d{3}(?!\d))+(?:\.\d+)?|\d+(?:\.\d+)?|(?<![\w.])\.\d+)"
    rf"(?: ?(?P<scale>{'|'.join([*_SCALES, *_SHORT_SCALES])})\b)?"
)
_EUROPEAN = re.compile(r"(?<![\d.,])\d{1,3}(?:(?:[. ']\d{3})+(?:,\d{1,2})?|\d*,\d{1,2})(?![\d])")
_ANY_WORD = "|".join([*_NUMBER_WORDS, *_SCALES])
_SPELLED = re.compile(rf"\b(?:{_ANY_WORD})\b(?:[ -](?:and )?(?:{_ANY_WORD})\b){{0,12}}")
# After these, or before `or more`, another number can meet the criterion.
_COMPARISON = re.compile(
    r"(?:\b(?:than|least|most|over|under|above|below|within|before|after|about|around|roughly|nearly|almost"
    r"|approximately|up to|exceed\w*|between(?: \S+ and)?|not|no|e\.g\.,?|such as)|[<>~≤≥]=?) ?[$€£¥#]? ?$"
)
_OPEN_ENDED = re.compile(r"\+|\S* (?:\w+ )?or (?:more|less|fewer|later|earlier|higher|lower)\b")


class ExactValue(NamedTuple):
    """A value in a claim. For a number or a time, `values` holds its possible readings."""

    text: str
    kind: Literal["id", "number", "time", "currency"]
    values: frozenset[int | Decimal] = frozenset()


def required_literals(claim: str) -> list[ExactValue]:
    """The values that a text must contain, in any notation, to support the claim."""
    found = [ExactValue(token, "id") for token in identifiers(claim)]
    rest = _TOKEN.sub(lambda token: " " if _is_identifier(token[0]) else token[0], claim).lower()
    found += [ExactValue(m[0], "time", frozenset(_times(m))) for m in _CLOCK.finditer(rest) if _is_exact(m)]
    rest = _CLOCK.sub(" ", rest)
    for match in filter(_is_exact, _NUMBER.finditer(rest)):
        found.append(ExactValue(match[0], "number", frozenset(_values(match))))
    for match in filter(_is_exact, _SPELLED.finditer(rest)):
        if match[0] not in ("one", "zero", *_SCALES):
            found.append(ExactValue(match[0], "number", frozenset([_spelled_value(match[0])])))
    return found + [ExactValue(sign, "currency") for sign in _CURRENCIES if sign in claim]


def identifiers(text: str) -> list[str]:
    return [token for token in _TOKEN.findall(text) if _is_identifier(token)]


def contains_literal(text: str, literal: ExactValue) -> bool:
    text = text.lower()
    if literal.kind == "id":
        return _id_pattern(literal.text).search(text) is not None
    if literal.kind == "currency":
        named = [sign for sign, pattern in _CURRENCIES.items() if re.search(pattern, text)]
        return literal.text in named or not named
    if literal.kind == "time":
        return not literal.values.isdisjoint(_times_in(text))
    return not literal.values.isdisjoint(_numbers_in(text))


def missing_literal(claim: str, text: str) -> str | None:
    """If the text lacks a value of the claim, the reason for a vote of no evidence."""
    for literal in required_literals(claim):
        if not contains_literal(text, literal):
            return f"the text is close to the criterion, but does not have `{literal.text.strip()}`"
    return None


def other_channel(claim: str, recipients: str) -> str | None:
    """If the claim names the channel that is told and the text went elsewhere, the reason for no evidence."""
    channel = _CHANNEL.search(claim)
    if recipients and channel and not contains_literal(recipients, ExactValue(channel[1], "id")):
        return f"the text is close to the criterion, but was not sent to `{channel[1]}`"
    return None


def lookalike_ids(claim: str, text: str) -> list[str]:
    """The ids in the text that have the shape of one in the claim, and that the claim does not name."""
    named = [each for each in required_literals(claim) if each.kind == "id"]
    shapes = {_shape(each.text) for each in named if any(char.isdigit() for char in each.text)}
    return [
        token
        for token in dict.fromkeys(identifiers(text) if shapes else ())
        if _shape(token) in shapes and not any(contains_literal(token, each) for each in named)
    ]


def _shape(token: str) -> str:
    return re.sub(r"\d+", "0", token.lower()).removeprefix("v")


def _is_identifier(token: str) -> bool:
    if _VERSION.fullmatch(token):
        return True
    return bool(_NAME_LIKE.search(token)) and not _QUANTITY.fullmatch(token)


def _id_pattern(identifier: str) -> re.Pattern[str]:
    """`TXN-9908` is also `txn 9908` and `TXN9908`, but not part of `TXN-99081` or `TXN-9908-B`."""
    lowered = identifier.lower()
    if _VERSION.fullmatch(lowered):
        return re.compile(rf"(?<![\w.])v?{re.escape(lowered.removeprefix('v'))}(?!\w|[.-]\w)")
    parts = re.findall(r"[^\W\d_]+|\d+", lowered)
    body = re.escape(parts[0]) if parts else re.escape(lowered)
    for before, part in zip(parts, parts[1:], strict=False):  # noqa: RUF007
        body += (r"[\W_]{1,3}" if before.isdigit() and part.isdigit() else r"[\W_]{0,3}") + re.escape(part)
    return re.compile(rf"(?<!\w)(?<!\w[.-]){body}(?!\w|[.-]\w)")


def _is_exact(match: re.Match[str]) -> bool:
    before = match.string[max(0, match.start() - 40) : match.start()]
    return not (_COMPARISON.search(before) or _OPEN_ENDED.match(match.string, match.end()))


def _times(match: re.Match[str]) -> set[int]:
    """Minutes from midnight. `3:30` gives two values, as it may be a.m. or p.m."""
    hour, minute, half, plain_hour, plain_minute, word = match.groups()
    if word:
        return {0 if word == "midnight" else 720}
    if half:
        return {(int(hour) % 12 + 12 * (half == "p")) * 60 + int(minute or 0)}
    time = int(plain_hour) * 60 + int(plain_minute)
    return {time, time + 720} if time < 720 and not plain_hour.startswith("0") else {time}


def _times_in(text: str) -> Iterator[int]:
    for match in _CLOCK.finditer(text):
        yield from _times(match)
    for hour in re.findall(r"\b(?:at|by|until) (\w+)\b(?![:.]\d)", _CLOCK.sub(" ", text)):
        value = int(hour) if hour.isdecimal() and len(hour) < 3 else _NUMBER_WORDS.get(hour)
        if value is not None:
            yield from (value * 60, value % 12 * 60 + 720)


def _values(match: re.Match[str]) -> set[Decimal]:
    value = Decimal(re.sub("[, ]", "", match["digits"])) * (-1 if match["minus"] else 1)
    scale = match["scale"]
    if scale in _SCALES:
        return {value * _SCALES[scale]}
    # `5m` may be minutes or metres.
    return {value, value * _SHORT_SCALES[scale]} if scale else {value}


def _spelled_value(words: str) -> int:
    total = group = 0
    for word in re.split("[ -]", words):
        if word == "hundred":
            group = (group or 1) * 100
        elif word in _SCALES:
            total, group = total + (group or 1) * _SCALES[word], 0
        else:
            group += _NUMBER_WORDS.get(word, 0)
    return total + group


def _numbers_in(text: str) -> Iterator[Decimal | int]:
    for match in _NUMBER.finditer(text):
        yield from _values(match)
        if " " in match["digits"]:
            yield from map(Decimal, match["digits"].replace(" ", "").split(","))
    for digits in _EUROPEAN.findall(text):
        yield Decimal(re.sub("[. ']", "", digits).replace(",", "."))
    for words in _SPELLED.findall(text):
        yield _spelled_value(words)
        if " and " in words and not any(scale in words for scale in _SCALES):
            yield from map(_spelled_value, words.split(" and "))
    for word in re.findall("[a-z]+", text):
        if word in _QUANTITY_WORDS:
            yield _QUANTITY_WORDS[word]
        elif word[:3] in _MONTHS and re.fullmatch(r"...(?:r?uary|ch|il|e|y|ust|t?ember|ober|t)?", word):
            yield _MONTHS.index(word[:3]) + 1


def mask_ids(text: str, tokens: list[str]) -> str:
    """Replace these ids by words that the model cannot mistake for another id."""
    return _TOKEN.sub(lambda token: "another one" if token[0] in tokens else token[0], text)
