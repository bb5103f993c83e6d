"""A slow, obvious evaluator of the expressions in random_expressions.py.

It shares no code with the package. The judge is asked everything, at once.
"""

import functools
import itertools
import math
import operator
from fractions import Fraction

NONE, FAULT = "no evidence", "fault"
LACKS = object()


def either(truths):
    truths = list(truths)
    return next((truth for truth in (True, FAULT, NONE) if truth in truths), False)


def both(*truths):
    return next((truth for truth in (False, FAULT, NONE) if truth in truths), True)


def opposite(truth):
    return {True: False, False: True}.get(truth, truth)


def compare(left, sign, right):
    if left is LACKS:
        return False
    if sign in ("==", "!="):
        return (type(left) is type(right) and left == right) == (sign == "==")
    if type(left) is not type(right):
        return FAULT
    return left < right if sign == "<" else left >= right


def unknown_among(values):
    return next((cause for cause in (FAULT, NONE) if any(value is cause for value in values)), None)


def calculate(left, sign, right):
    if sign in "/%" and right == 0:
        return NONE
    function = {
        "+": operator.add,
        "-": operator.sub,
        "*": operator.mul,
        "/": operator.truediv,
        "%": operator.mod,
    }
    return float(function[sign](Fraction(str(left)), Fraction(str(right))))


def first_word(text):
    return next(iter("".join(c if c.islower() else " " for c in text).split()), NONE)


FUNCTIONS = {
    "same": lambda value: value,
    "lower": str.lower,
    "upper": str.upper,
    "trim": str.strip,
    "replace": lambda text: text.replace("red", " 1"),
    "first word": first_word,
    "length": len,
    "word count": lambda text: len(text.split()),
    "number": lambda text: int(text) if text.strip().isdigit() else NONE,
    "abs": abs,
    "round": lambda x: math.copysign(math.floor(abs(x) + 0.5), x),
    "sum": lambda xs: functools.reduce(lambda a, b: calculate(a, "+", b), xs, 0),
    "min": lambda xs: min(xs, default=NONE),
    "max": lambda xs: max(xs, default=NONE),
    "distinct": lambda xs: len(set(xs)),
}


def apply(function, *values):
    return unknown_among(values) or (LACKS if LACKS in values else function(*values))


class Naive:
    """`judge` maps a criterion and texts to pass, fail, no_evidence or error."""

    def __init__(self, events, task, judge):
        self.events, self.task, self.judge = events, task, judge

    def status(self, node):
        if all(event["stream"] == "user" for event in self.events):
            return "fail"
        return {True: "pass", FAULT: "error"}.get(self.truth(node, {}), "fail")

    def members(self, group, names):
        """Each event that may be in the group, with whether it is."""
        events = [event for event in self.events if event["stream"] == group[1]]
        pairs = [(e, group[0] == "stream" or self.truth(group[2], names | {"": e})) for e in events]
        return [(event, is_in) for event, is_in in pairs if is_in is not False]

    def ask(self, criterion, texts):
        verdicts = {"pass": True, "fail": False, "error": FAULT, "no_evidence": NONE}
        return verdicts[self.judge(criterion, texts)] if texts else NONE

    def value(self, node, names):
        """A number or a text, `LACKS`, or an unknown."""
        match node:
            case ("literal", value):
                return value
            case ("final",):
                return next((e["text"] for e in self.events[::-1] if e["stream"] == "replies"), NONE)
            case ("read", owner, [key]):
                return names[owner][key]
            case ("read number", owner, path):
                found = names[owner][path[0]]
                found = found.get(path[1], LACKS) if path[1:] and found is not FAULT else found
                return found if found is LACKS or type(found) is int else FAULT
            case ("size", group):
                ins = [is_in for _, is_in in self.members(group, names)]
                return unknown_among(ins) or len(ins)
            case ("arithmetic", left, sign, right):
                sides = self.value(left, names), self.value(right, names)
                return apply(lambda one, other: calculate(one, sign, other), *sides)
            case (function, inner):
                return apply(FUNCTIONS[function], self.value(inner, names))
            case (function, name, group, item):
                pairs = [
                    (self.value(item, names | {name: e}), is_in) for e, is_in in self.members(group, names)
                ]
                pairs = [pair for pair in pairs if pair[0] is not LACKS]
                doubt = unknown_among([part for pair in pairs for part in pair])
                return doubt or FUNCTIONS[function]([value for value, _ in pairs])

    def matches_calls(self, members, expected, ordered, extra):
        """Tries every way to give each expected call a call of its own."""

        def fits(event, tool, x):
            if event["name"] != tool or x is None:
                return event["name"] == tool
            return FAULT if event["args"] is FAULT else compare(event["args"].get("x", LACKS), "==", x)

        def holds(chosen):
            used = (
                both(members[at][1], fits(members[at][0], *want))
                for at, want in zip(chosen, expected, strict=True)
            )
            others = (opposite(is_in) for at, (_, is_in) in enumerate(members) if at not in chosen)
            return both(*used, *([] if extra else others))

        choose = itertools.combinations if ordered else itertools.permutations
        return either(map(holds, choose(range(len(members)), len(expected))))

    def truth(self, node, names):
        def members(group):
            return self.members(group, names)

        match node:
            case ("and", left, right):
                return both(self.truth(left, names), self.truth(right, names))
            case ("or", left, right):
                return either([self.truth(left, names), self.truth(right, names)])
            case ("not", inner):
                return opposite(self.truth(inner, names))
            case ("field", owner, path, sign, value):
                found = names[owner][path[0]]
                if found == FAULT:
                    return FAULT
                return compare(found.get(path[1], LACKS) if path[1:] else found, sign, value)
            case ("judge one", owner, criterion):
                return self.ask(criterion, (names[owner]["text"],))
            case ("judge", group, criterion):
                sure = both(*(is_in for _, is_in in members(group)))
                return (
                    self.ask(criterion, tuple(e["text"] for e, _ in members(group))) if sure is True else sure
                )
            case ("exists", group):
                return either(is_in for _, is_in in members(group))
            case ("count", group, sign, number):
                ins = [is_in for _, is_in in members(group)]
                outcomes = {compare(count, sign, number) for count in range(ins.count(True), len(ins) + 1)}
                return outcomes.pop() if len(outcomes) == 1 else both(*ins)
            case ("pick", end, group, step):
                ordered = members(group)[:: 1 if end == "first" else -1]
                if doubts := list(itertools.takewhile(lambda pair: pair[1] is not True, ordered)):
                    return both(*(is_in for _, is_in in doubts))
                return ordered[0][0]["step"] < step if ordered else NONE
            case ("any_field_equals" | "field_contains" as function, group, sought):
                sought = self.task.get(sought[5:], FAULT) if sought.startswith("task.") else sought
                if sought == FAULT:
                    return FAULT
                return either(both(is_in, self.holds(function, e, sought)) for e, is_in in members(group))
            case ("in_order", *groups):
                return either(
                    both(*(is_in for _, is_in in chain))
                    for chain in itertools.product(*map(members, groups))
                    if all(a["step"] < b["step"] for (a, _), (b, _) in itertools.pairwise(chain))
                )
            case ("window", group, after, axis, low, high):
                anchors = members(after) if after else [({"time": 0, "step": 0}, True)]
                return either(
                    both(is_in, is_anchor, low <= e[axis] - a[axis] <= high if axis in e else FAULT)
                    for (e, is_in), (a, is_anchor) in itertools.product(members(group), anchors)
                    if e is not a or axis not in e
                )
            case ("same", inner) | ("second", _, inner):
                return self.truth(inner, names)
            case ("numbers", left, sign, right):
                sides = self.value(left, names), self.value(right, names)
                return unknown_among(sides) or (
                    LACKS not in sides and compare(float(sides[0]), sign, float(sides[1]))
                )
            case ("starts_with" | "ends_with" as function, text, part):
                return apply(getattr(str, function.replace("_", "")), self.value(text, names), part)
            case ("matches_calls", group, *options):
                return self.matches_calls(members(group), *options)
            case ("any", name, group, test):
                return either(both(is_in, self.truth(test, names | {name: e})) for e, is_in in members(group))
            case ("all", name, group, test):
                return opposite(self.truth(("any", name, group, ("not", test)), names))

    @staticmethod
    def holds(function, event, sought):
        if function == "field_contains":
            return sought.lower() in event["text"].lower()
        if event.get("args") == FAULT:
            return FAULT
        values = event["args"].values() if "args" in event else [event["text"]]
        return any(value is not True and str(value).lower() == sought.lower() for value in values)
