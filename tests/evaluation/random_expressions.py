"""Random expressions and episodes, on which to compare the compiled evaluator with the naive one.

An expression is a tuple that can be written out as rubric text, or evaluated on a list of plain events.
"""

import json

from tests.evaluation.naive import FAULT
from tests.grading import call, episode, reply, user

WORDS = ["red", "RED", "green", "red green", "7"]
TOOLS = ["get", "put"]
# Any node can be wrapped in a call of one of these. `second` never evaluates its first argument.
DEFINITIONS = "let same(x) = x  let second(a, b) = same(b)  let each(xs) = [x for x in xs]\n"


def random_events(rng):
    """Each has a stream and a step, and maybe a time."""
    events, clock, has_clock = [], 0, rng.random() < 0.7
    for step in range(1, rng.randint(1, 8)):
        clock += rng.choice([0, 10, 20])
        event = {"stream": rng.choice(["calls", "calls", "replies", "user"]), "step": step}
        if event["stream"] == "calls":
            args = {key: rng.choice([*WORDS, 7, 1, True]) for key in "xy" if rng.random() < 0.7}
            event |= {
                "name": rng.choice(TOOLS),
                "ok": rng.random() < 0.7,
                "args": rng.choice([args] * 4 + [FAULT]),
            }
        else:
            event["text"] = rng.choice(WORDS)
        events.append(event | ({"time": clock} if has_clock else {}))
    return events


def as_episode(events, task):
    turns = []
    for event in events:
        time = {"time": event["time"]} if "time" in event else {}
        if event["stream"] == "calls":
            turns.append(
                call(
                    event["name"],
                    "{broken" if event["args"] == FAULT else event["args"],
                    ok=event["ok"],
                    **time,
                )
            )
        else:
            turns.append((reply if event["stream"] == "replies" else user)(event["text"], **time))
    return episode(*turns, task=task)


def random_group(rng, depth, stream=None):
    stream = stream or rng.choice(["calls", "calls", "replies", "user"])
    if depth > 0 and rng.random() < 0.6:
        return ("where", stream, random_test(rng, depth - 1, stream, ""))
    return ("stream", stream)


def random_test(rng, depth, stream, owner):
    """A condition on one event, called `owner`."""
    if depth > 0 and rng.random() < 0.4:
        parts = random_test(rng, depth - 1, stream, owner), random_test(rng, depth - 1, stream, owner)
        return rng.choice([("and", *parts), ("or", *parts), ("not", parts[0]), random_truth(rng, depth - 1)])
    choices = [("field", owner, ["step"], rng.choice(["<", ">=", "!="]), rng.randint(1, 6))]
    if stream == "calls":
        choices += [("field", owner, ["name"], "==", rng.choice(TOOLS)), ("field", owner, ["ok"], "==", True)]
        choices += [
            ("field", owner, ["args", "x"], rng.choice(["==", "!=", "<"]), rng.choice(["red", 7, 1]))
        ] * 2
    else:
        choices += [("field", owner, ["text"], "==", "red"), ("judge one", owner, rng.choice("ab"))]
    if depth > 0:
        choices += [("numbers", random_number(rng, depth - 1, (stream, owner)), "<", ("literal", 3))] * 2
    return rng.choice(choices)


def random_text(rng, depth, scope):
    """`scope` is the stream and the name of an event that the expression may read."""
    choices = [("literal", rng.choice(WORDS)), ("final",)]
    if scope and scope[0] != "calls":
        choices += [("read", scope[1], ["text"])] * 3
    if depth > 0:
        inner = random_text(rng, depth - 1, scope)
        choices += [(name, inner) for name in ("lower", "upper", "trim", "replace", "first word")]
    return rng.choice(choices)


def random_number(rng, depth, scope=None):
    def sub():
        return random_number(rng, depth - 1, scope)

    def over(function):
        stream, name = rng.choice(["calls", "replies", "user"]), f"n{depth}"
        return (
            function,
            name,
            random_group(rng, depth, stream),
            random_number(rng, depth - 1, (stream, name)),
        )

    makers = [
        lambda: ("literal", rng.choice([0, 1, 2, 0.5, -3])),
        lambda: ("size", random_group(rng, depth)),
        lambda: (rng.choice(["length", "number", "word count"]), random_text(rng, depth, scope)),
    ]
    if scope:
        paths = [["step"], ["args", "x"]] if scope[0] == "calls" else [["step"]]
        makers += [lambda: ("read number", scope[1], rng.choice(paths))] * 3
    if depth > 0:
        makers += [lambda: ("arithmetic", sub(), rng.choice("+-*/%"), sub())] * 3
        makers += [lambda: (rng.choice(["abs", "round", "same"]), sub())]
        makers += [lambda: over(rng.choice(["sum", "min", "max", "distinct"]))] * 2
    return rng.choice(makers)()


def random_calls(rng):
    """Each expected call is a tool and, maybe, the value of its argument `x`."""
    return [(rng.choice(TOOLS), rng.choice([None, None, "red", 7])) for _ in range(rng.randint(0, 2))]


def random_truth(rng, depth):
    def group(stream=None):
        return random_group(rng, depth, stream)

    def sub():
        return random_truth(rng, depth - 1)

    said, sought = rng.choice(["replies", "user"]), rng.choice([*WORDS, "task.word", "task.missing"])
    stream, name = rng.choice(["calls", said]), f"v{depth}"
    makers = [
        lambda: ("exists", group()),
        lambda: ("count", group(), rng.choice(["==", "!=", "<", ">="]), rng.randint(0, 3)),
        lambda: ("pick", rng.choice(["first", "last"]), group(), rng.randint(1, 6)),
        lambda: ("any_field_equals", group(), sought),
        lambda: ("field_contains", group(said), sought),
        lambda: ("judge", group(said), rng.choice("ab")),
        lambda: ("in_order", *(group() for _ in range(rng.randint(2, 3)))),
        lambda: (
            "window",
            group(),
            rng.choice([None, group()]),
            *rng.choice([("time", 10, 30), ("step", 0, 2)]),
        ),
        lambda: ("numbers", random_number(rng, depth), rng.choice(["<", ">="]), random_number(rng, 0)),
        lambda: ("numbers", random_number(rng, depth), rng.choice(["==", "!="]), random_number(rng, 0)),
        lambda: (rng.choice(["starts_with", "ends_with"]), random_text(rng, depth, None), rng.choice(WORDS)),
        lambda: ("matches_calls", group("calls"), random_calls(rng), rng.random() < 0.5, rng.random() < 0.5),
    ]
    if depth > 0:
        makers += [lambda: ("same", sub()), lambda: ("second", sub(), sub())]
        makers += [lambda: ("and", sub(), sub()), lambda: ("or", sub(), sub()), lambda: ("not", sub())] * 2
        makers += [
            lambda: (
                rng.choice(["all", "any"]),
                name,
                group(stream),
                random_test(rng, depth - 1, stream, name),
            )
        ] * 2
    return rng.choice(makers)()


def written(node):
    def text(sought):
        return sought if sought.startswith("task.") else json.dumps(sought)

    match node:
        case ("stream", stream):
            return stream
        case ("where", stream, test):
            return f"({stream} where {written(test)})"
        case ("and" | "or" as word, left, right):
            return f"({written(left)} {word} {written(right)})"
        case ("not", inner):
            return f"(not {written(inner)})"
        case ("field", owner, path, sign, value):
            return f"{owner}.{'.'.join(path)} {sign} {json.dumps(value)}"
        case ("judge one", owner, criterion):
            return f'field_semantic_match({owner}.text, "{criterion}")'
        case ("judge", group, criterion):
            return f'field_semantic_match({written(group)}.text, "{criterion}")'
        case ("exists", group):
            return f"exists({written(group)})"
        case ("count", group, sign, number):
            return f"count({written(group)}) {sign} {number}"
        case ("pick", end, group, step):
            return f"{end}({written(group)}).step < {step}"
        case ("any_field_equals" | "field_contains" as function, group, sought):
            return f"{function}({written(group)}, {text(sought)})"
        case ("in_order", *groups):
            return f"in_order({', '.join(map(written, groups))})"
        case ("window", group, after, axis, low, high):
            unit, start = " steps" if axis == "step" else "s", f", after={written(after)}" if after else ""
            return f"within_window({written(group)}, min={low}{unit}, max={high}{unit}{start})"
        case ("numbers" | "arithmetic", left, sign, right):
            return f"({written(left)} {sign} {written(right)})"
        case ("literal", value):
            return json.dumps(value)
        case ("final",):
            return "final.text"
        case ("read", owner, path):
            return f"{owner}.{'.'.join(path)}"
        case ("read number", owner, path):
            return f"abs({owner}.{'.'.join(path)})"
        case ("size", group):
            return f"abs(count(each({written(group)})))"
        case ("replace", inner):
            return f'replace({written(inner)}, "red", " 1")'
        case ("first word", inner):
            return f'extract({written(inner)}, "[a-z]+")[0]'
        case ("word count", inner):
            return f"length(words({written(inner)}))"
        case ("starts_with" | "ends_with" as function, inner, part):
            return f'{function}({written(inner)}, "{part}")'
        case ("second", first, second):
            return f"second({written(first)}, {written(second)})"
        case (function, inner):
            return f"{function}({written(inner)})"
        case ("matches_calls", group, expected, ordered, extra):
            calls = [tool if x is None else {"name": tool, "args": {"x": x}} for tool, x in expected]
            options = f"ordered={json.dumps(ordered)}, extra={json.dumps(extra)}"
            return f"matches_calls({written(group)}, {json.dumps(calls)}, {options})"
        case ("sum" | "min" | "max" | "distinct" as function, name, group, item):
            items = f"[{written(item)} for {name} in {written(group)}]"
            return f"length(unique({items}))" if function == "distinct" else f"{function}({items})"
        case (word, name, group, test):
            return f"{word}({written(test)} for {name} in {written(group)})"
