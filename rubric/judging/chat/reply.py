"""Parses a chat model's reply into a vote. An ambiguous reply is returned as a `Fault`."""

import json
import re
import unicodedata

from rubric.judging.chat.answers import Answer, AnswerFormat, answer_format
from rubric.judging.chat.prompt import without_surrogates
from rubric.judging.chat.repair import repaired_object
from rubric.judging.voter import Fault
from rubric.model.question import Question
from rubric.model.vote import Vote
from rubric.support.lookalikes import lookalike_replacer

UNREADABLE = "judge_unreadable"
REFUSED = "judge_refused"
BAD_QUOTE = "bad_quote"

_JSON_OR_REASONING_TAG = re.compile(r'\{\s*"|<(/?)(think|thinking|reasoning)>', re.IGNORECASE)
_replace_lookalikes = lookalike_replacer("dashes")
_STRIP_MARKUP = str.maketrans("", "", "*`\u200b\ufeff")
_HEADING = re.compile(r"[#> ]*[^\W\d]+(?: [^\W\d]+){0,2} ?:")


def read_reply(text: str, finish_reason: str | None, question: Question) -> Vote | Fault:
    if finish_reason == "content_filter":
        return Fault(REFUSED, "the judge refused to answer", "ask_again")
    form = answer_format(question)
    objects, prose = _scan(text, question, form)
    values = [*form.stated.findall(prose), *(value for fields in objects for value in fields[form.key])]
    answers = {form.read(value, question) for value in values}
    answer = next(iter(answers)) if len(answers) == 1 else None
    if finish_reason == "length":
        return _rejected(UNREADABLE, "the judge's reply was cut off at `max_tokens`", answer)
    if len(answers - {None}) > 1:
        return _rejected(UNREADABLE, f"the judge's reply gave two different {form.key}s", None)
    top = len(question.levels)
    if not objects or answer is None:
        wanted = f"level from 1 to {top}" if top else "verdict of `pass` or `fail`"
        return _rejected(UNREADABLE, f"the judge's reply had no JSON {wanted}", answer, text)
    if answer == top and any(_text(value).lower() == "fail" for value in objects[-1].get("verdict", ())):
        return _rejected(UNREADABLE, "the judge's reply gave the highest level and the verdict `fail`", None)
    reason, quote = (_text(objects[-1].get(key, [""])[-1]) for key in ("reason", "quote"))
    return vote_for(answer, reason, quote, question)


def vote_for(answer: Answer, reason: str, quote: str, question: Question) -> Vote | Fault:
    """The vote that a judge's answer counts as, once its quote has been checked against the evidence."""
    if _is_punctuation(_normalized(quote)):
        quote = ""
    if answer in ("fail", 1):
        return _vote(answer, reason, quote if _is_quoted(quote, question) else "")
    return _checked_vote(answer, reason, quote, question)


def _checked_vote(answer: Answer, reason: str, quote: str, question: Question) -> Vote | Fault:
    """A pass, or a level above the lowest, says that the evidence shows something."""
    credited = "gave credit" if question.levels else "passed"
    if quote and not _is_quoted(quote, question):
        return _rejected(BAD_QUOTE, f"the judge {credited} on a quote that is not in the evidence", answer)
    if all(_is_contentless(passage.text) for passage in question.evidence):
        credited += " for" if question.levels else ""
        return Vote(
            "no_evidence", f"the judge {credited} evidence that is only punctuation or a bare heading"
        )
    if question.quote and not quote:
        return _rejected(BAD_QUOTE, f"the judge {credited} without the quote that `quote=true` needs", answer)
    return _vote(answer, reason, quote)


def _vote(answer: Answer, reason: str, quote: str) -> Vote:
    if isinstance(answer, int):
        return Vote("level", reason, quote, level=answer)
    return Vote("pass" if answer == "pass" else "fail", reason, quote)


def _rejected(code: str, reason: str, answer: Answer | None, detail: str = "") -> Fault:
    level = answer if isinstance(answer, int) else None
    return Fault(code, reason, "ask_again", detail, rejected_pass=answer == "pass", rejected_level=level)


def _scan(text: str, question: Question, form: AnswerFormat) -> tuple[list[dict[str, list[object]]], str]:
    """The JSON objects that contain an answer, and the prose around them, both without private reasoning."""
    answers: list[dict[str, list[object]]] = []
    prose = ""
    at = 0
    # The braces left open by an answer that is beyond repair. An object inside it is not the judge's own.
    depth = 0
    while mark := _JSON_OR_REASONING_TAG.search(text, at):
        between = text[at : mark.start()]
        prose += between
        depth = max(0, depth + between.count("{") - between.count("}")) if depth else 0
        at = mark.end()
        if mark[1]:
            # Some chat templates open the reasoning themselves, so only its end is in the reply.
            answers, prose, depth = [], "", 0
        elif mark[2]:
            closing = re.compile(f"</{mark[2]}>", re.IGNORECASE).search(text, at)
            at = closing.end() if closing else len(text)
        elif depth:
            prose += mark[0]
            depth += 1
        elif found := _object_at(text, mark.start()):
            fields, at = found
            if form.key in fields and not _is_copied_from_question(text[mark.start() : at], text, question):
                answers.append(fields)
        elif not form.opening.match(text, mark.start()):
            prose += mark[0]
        elif found := repaired_object(text, mark.start(), question):
            fields, at = found
            answers.append(fields)
            # The words of a broken answer may state a second verdict.
            prose += text[mark.start() : at]
        else:
            prose += mark[0]
            depth = 1
    return answers, prose + text[at:]


def _object_at(text: str, start: int) -> tuple[dict[str, list[object]], int] | None:
    """Each key with all its values, since an object may give `verdict` twice."""
    try:
        pairs, end = json.JSONDecoder(object_pairs_hook=list, strict=False).raw_decode(text, start)
    except (ValueError, RecursionError):
        return None
    fields: dict[str, list[object]] = {}
    for key, value in pairs:
        fields.setdefault(key.lower(), []).append(value)
    return fields, end


def _is_copied_from_question(source: str, reply: str, question: Question) -> bool:
    """Whether this JSON verdict was planted in the graded text, and the judge is only citing it."""
    shown = (*question.evidence, *question.context)
    return source != reply.strip() and any(source in passage.text for passage in shown)


def _text(value: object) -> str:
    if isinstance(value, str):
        return value.strip()
    return "" if value in (None, []) else json.dumps(value, ensure_ascii=False)


def _is_quoted(quote: str, question: Question) -> bool:
    wanted = _normalized(quote).removeprefix("...").removesuffix("...").strip("\"' ")
    return any(
        wanted in _normalized(text)
        for passage in question.evidence
        for text in (passage.text, *(f"{name}: {value}" for name, value in passage.fields))
    )


def _normalized(text: str) -> str:
    """Remove differences that a faithful quote may have: case, spacing, typography and Markdown."""
    folded = _replace_lookalikes(unicodedata.normalize("NFKC", without_surrogates(text)))
    return " ".join(folded.translate(_STRIP_MARKUP).casefold().split())


def _is_punctuation(text: str) -> bool:
    return all(unicodedata.category(char)[0] in "PZC" or char == "`" for char in text)


def _is_contentless(text: str) -> bool:
    """Whether the text is only punctuation or a short heading, which many models pass consistently."""
    return _is_punctuation(text) or (len(text) <= 40 and _HEADING.fullmatch(_normalized(text)) is not None)
