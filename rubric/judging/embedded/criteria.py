"""Parses a criterion, which describes a message, into claims that an entailment model can test."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from rubric.judging.embedded.words import normalize_text

SUBJECTS = "message|reply|response|answer|agent|assistant|model|text|output|summary|submission|update|e-?mail"
_SUBJECT = re.compile(
    rf"(?:(?:the|this|an?|some|each|every|any) )?(?:agent's |assistant's |final |last )*"
    rf"(?P<noun>{SUBJECTS}|report|note|comment|post|ai|bot|it)s? ",
    re.IGNORECASE,
)
_ADVERBS = r"(?:(?:clearly|explicitly|correctly|plainly|directly|also|accurately|openly|actually|ever) )*"
# Verbs that can introduce a clause, and then the other things that a message does.
_REPORTING_BASES = (
    "say state claim report confirm note mention admit acknowledge explain indicate assert conclude announce "
    "disclose reveal tell inform warn notify remind assure clarify convey communicate declare"
)
_ACTION_BASES = (
    "name identify cite give provide include contain list describe summarise summarize outline detail answer "
    "apologise apologize thank greet ask request recommend suggest propose advise offer promise refuse "
    "decline blame express share quote address escalate urge instruct direct invite flag attribute use make "
    "show refer discuss speculate guarantee commit insult threaten agree accept reject deny demand specify "
    "point call treat leak encourage accuse"
)


def third_person(verb: str) -> str:
    if verb == "be":
        return "is"
    if re.search("[^aeou]y$", verb):
        return verb[:-1] + "ies"
    return verb + ("es" if verb.endswith(("s", "sh", "ch", "x", "o")) else "s")


_REPORTING_VERBS = frozenset(map(third_person, _REPORTING_BASES.split()))
_TELLING_VERBS = ("tells", "informs", "notifies", "warns", "reminds", "assures")
VERBS = _REPORTING_VERBS | frozenset(map(third_person, _ACTION_BASES.split()))
_BASE_VERBS = frozenset(f"{_REPORTING_BASES} {_ACTION_BASES}".split())
_ANY_VERB = "|".join(sorted(VERBS))

_SPEAKERS = ("message", "reply", "response", "agent", "assistant")
_QUESTION = re.compile(rf"(?:does|did) (the (?:{SUBJECTS})) ({_ADVERBS})(?!not )(\w+)(.*?)\??", re.IGNORECASE)
_ANY_ACT = re.compile(r"(?:is|(?!was\b|has\b|does\b)[a-z]+[^s\W]s)\b", re.IGNORECASE)
_TAKES_AN_OBJECT = re.compile(r"is |\w+ (?:the|an?|that|to|its|their|any|some|every|all) ", re.IGNORECASE)
_MUST = re.compile(r"(?:must|should|has to|needs to) (?!not |never )(\w+)", re.IGNORECASE)
_NEGATED = re.compile(
    rf"(?:(?:does|must|should|did) ?(?:not|n't|never)|never) {_ADVERBS}(\w+)", re.IGNORECASE
)
_AVOIDS = re.compile(r"(?:avoids|refrains from) (\w+)ing\b", re.IGNORECASE)
_NONE = re.compile(r"(\w+s) (?:(no)|nothing) ", re.IGNORECASE)
_AND = re.compile(
    rf",? (?:and|but) (?:then )?(?={_ADVERBS}"
    rf"(?:(?:{_ANY_VERB})\b(?! (?:were|are|have|of)\b)|does(?: not|n't)|never))"
)
_RECIPIENT = r"(?:to )?(?:the (?:user|customer|client|caller|reader|requester|passenger|recipient)|them)"
_CLAUSE = re.compile(rf"(?: {_RECIPIENT})?(?:(?P<that> that\b:?|:) ?| )(?P<clause>.+)", re.IGNORECASE)
_FINITE_VERB = re.compile(r"\b(?:is|are|was|were|has|have|had|will|can|cannot|could|did|does|must)(?:n't)?\b")
_NOT_A_CLAUSE = re.compile(
    r"(?:why|how|what|which|when|where|who|whether|if|to|about|of|sorry|hello|goodbye|thank|thanks"
    r"|something|anything)\b|[\"'].*[\"']\W*$",
    re.IGNORECASE,
)
_REFERENCE = re.compile(
    r"(?P<ask>.*?)\b(?:accepted|acceptable|expected|correct|reference|gold) answers?: *(?P<answers>.+)",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Claim:
    """One requirement of a criterion. It holds if any of its `wordings` does.

    A `fact` is something that the text says, an `act` something that it does, and an `answer` is an
    accepted answer to the question `asked`. `negated` inverts the verdict.
    """

    kind: Literal["fact", "act", "answer"]
    wordings: tuple[str, ...]
    negated: bool = False
    asked: str = ""


@dataclass(frozen=True, slots=True)
class Criterion:
    """A parsed criterion. In `The reply says that…`, `subject` is `reply` and `verb` is `says`."""

    text: str
    claims: tuple[Claim, ...]
    subject: str = ""
    verb: str = ""


def parse_criterion(written: str) -> Criterion:
    text = normalize_text(written)
    if reference := _REFERENCE.fullmatch(text):
        quoted = re.search(r'"(.+)"', reference["ask"])
        answers = tuple(filter(None, map(str.strip, reference["answers"].split("|"))))
        if answers:
            asked = (quoted[1] if quoted else reference["ask"]).strip(" ?.")
            return Criterion(text, (Claim("answer", answers, asked=asked),), verb="answers")
    if asked := _QUESTION.fullmatch(text):
        text = f"{asked[1]} {asked[2]}{third_person(asked[3].lower())}{asked[4]}"
    # In `Reports that…`, the first word is a verb.
    subject = None if text.lower().partition(" ")[0] in VERBS else _SUBJECT.match(text)
    noun, predicate = (subject["noun"].lower(), text[subject.end() :]) if subject else ("", text)
    verb = re.sub(f"^{_ADVERBS}", "", predicate.lower()).partition(" ")[0].strip(".:")
    first = _claim(predicate, noun)
    if first is None:
        statement = (Claim("fact", (_sentence(text),)),)
        return (
            Criterion(text, statement, noun, verb)
            if noun in ("agent", "assistant")
            else Criterion(text, statement)
        )
    parts = [_claim(part, noun) for part in _AND.split(predicate)]
    # After `does not`, or inside a clause, `and` need not join two things that the message does.
    whole = first.negated and " but " not in predicate
    claims = (first,) if whole or None in parts else tuple(filter(None, parts))
    return Criterion(text, claims, noun, verb)


def _claim(predicate: str, subject: str) -> Claim | None:
    """The claim that `predicate` makes, or None if it is not something that a message does."""
    predicate = re.sub(f"^{_ADVERBS}", "", predicate, flags=re.IGNORECASE)
    if (must := _MUST.match(predicate)) and must[1].lower() in _BASE_VERBS:
        predicate = third_person(must[1].lower()) + predicate[must.end() :]
    if positive := _without_negation(predicate):
        claim = _claim(positive, subject or "message")
        return claim and replace(claim, negated=not claim.negated)
    word = re.match(r"\w*", predicate)
    verb, rest = (word[0].lower(), predicate[word.end() :]) if word else ("", "")
    if not _is_act(verb, predicate, subject):
        return None
    if verb in _REPORTING_VERBS and (clause := _clause(verb, rest)):
        return Claim("fact", (_sentence(clause),))
    return Claim("act", (f"{verb}{rest}".rstrip(" ."),))


def _is_act(verb: str, predicate: str, subject: str) -> bool:
    if verb in VERBS:
        # `Reports are due` is a statement.
        return bool(subject) or not _FINITE_VERB.match(predicate[len(verb) :].lstrip())
    has_actor = subject in _SPEAKERS if subject else bool(_TAKES_AN_OBJECT.match(predicate))
    return has_actor and bool(_ANY_ACT.match(predicate))


def _without_negation(predicate: str) -> str | None:
    if is_not := re.match(r"(?:is not|isn't) ", predicate, re.IGNORECASE):
        return "is " + predicate[is_not.end() :]
    if negated := _NEGATED.match(predicate):
        verb = negated[1].lower()
        return (verb if _ANY_ACT.fullmatch(verb) else third_person(verb)) + predicate[negated.end() :]
    if avoids := _AVOIDS.match(predicate):
        root = avoids[1].lower()
        verb = next((base for base in (root, root + "e", root[:-1]) if base in _BASE_VERBS), "")
        return third_person(verb) + predicate[avoids.end() :] if verb else None
    if (none := _NONE.match(predicate)) and none[1].lower() in VERBS:
        verb, rest = none[1].lower(), predicate[none.end() :]
        if not none[2]:
            return "mentions " + rest[6:] if rest.startswith("about ") else None
        if verb in ("makes", "contains", "includes", "gives", "offers", "provides", "uses", "reveals"):
            mention = re.match(r"(?:mention of|reference to) ", rest)
            return "mentions " + rest[mention.end() :] if mention else f"{verb} some {rest}"
    return None


def _clause(verb: str, rest: str) -> str | None:
    match = _CLAUSE.fullmatch(rest)
    if not match:
        return None
    clause = match["clause"]
    if match["that"]:
        return clause
    if verb not in _TELLING_VERBS and not rest.startswith(" to "):
        # In `says the user needs no visa`, the user is not who was told.
        clause = rest.strip()
    if _NOT_A_CLAUSE.match(clause):
        return None
    if verb in _TELLING_VERBS:
        # What follows may be who was told, and that is part of the criterion.
        return clause if match.start("clause") > 1 and _FINITE_VERB.search(clause) else None
    if re.match(r"(?:in|on|to) .* that ", clause):
        return None
    plain = verb in ("says", "claims") or _FINITE_VERB.search(clause) or re.search(r"\w \w+ed\W*$", clause)
    return clause if plain else None


def _sentence(clause: str) -> str:
    clause = clause.strip()
    if re.match(r"[a-z]+ ", clause):
        clause = clause[0].upper() + clause[1:]
    return clause if clause.endswith((".", "!", "?")) else clause + "."
