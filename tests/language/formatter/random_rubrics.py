"""Random rubrics that use every form of the grammar, as lists of tokens. They parse, and may mean nothing."""

NAMES = ["x", "calls", "task", "required", "on", "pass", "step", "näme", "a_rather_long_name_for_a_value"]
STRINGS = ['"a"', '"# no comment"', 'r"\\d,"', 'f"{task["k"]} {{"', '"日本語"', '"""two\n\n  lines  \n"""']
NUMBERS = ["1", "2.5", "15m", "1e3"]


class RubricGenerator:
    def __init__(self, random):
        self.random = random
        self.pick = random.choice

    def some(self, make, max_count, between=()):
        items = [make() for _ in range(self.random.randint(1, max_count))]
        return [token for item in items for token in (*between, *item)][len(between) :]

    def maybe(self, *tokens, chance=0.5):
        return list(tokens) if self.random.random() < chance else []

    def text(self):
        return '"' + "word " * self.pick([1, 1, 3, 9, 22]) + '"'

    def file(self):
        forms = [lambda: ["import", self.text()], self.let, self.function, self.rubric, self.rubric]
        return self.some(lambda: self.pick(forms)(), 2)

    def rubric(self):
        globs = self.maybe("for", *self.some(lambda: [self.text()], 3, [","]))
        return ["rubric", self.text(), *globs, *self.block(2)]

    def block(self, depth):
        forms = [self.let, self.function, self.check, self.check, self.pass_if, self.example, self.waiver]
        if depth:
            forms += [lambda: [*self.loop(1), *self.block(depth - 1)], lambda: self.branch(depth - 1)]
        return ["{", *self.maybe(*self.some(lambda: self.pick(forms)(), 3), chance=0.9), "}"]

    def let(self):
        return ["let", self.pick(NAMES), "=", *self.expression(2)]

    def function(self):
        parameters = self.maybe(
            *self.some(lambda: [self.pick(NAMES)], 5, [","]), *self.maybe(","), chance=0.9
        )
        return ["let", "f", "(", *parameters, ")", "=", *self.expression(2)]

    def pass_if(self):
        return ["pass", "if", "score", self.pick([">=", ">"]), *self.postfix(1)]

    def loop(self, depth):
        return ["for", "k", *self.maybe(",", "v"), "in", *self.expression(depth)]

    def branch(self, depth):
        otherwise = self.pick([list, lambda: self.block(depth), lambda: self.branch(0)])()
        return ["if", *self.expression(1), *self.block(depth), *(otherwise and ["else", *otherwise])]

    def check(self):
        bucket = self.pick([["b"], ['f"{c.axis}"'], ["(", *self.expression(1), ")"]])
        weight = self.pick([["2"], ["-", "2"], ["(", *self.expression(1), ")"]])
        options = self.maybe("bucket", *bucket) + self.maybe("weight", *weight)
        options += self.maybe("goal", self.text())
        return [*self.maybe("hidden"), "scored", self.text(), *options, ":", *self.expression(2)]

    def example(self):
        expected = self.some(lambda: ["expect", *self.maybe(self.text()), "pass"], 2)
        episode = ["episode", *self.expression(1), *self.maybe("id", self.text())]
        return ["example", self.text(), "{", *episode, *expected, "}"]

    def waiver(self):
        scope = self.maybe("on", self.text()) + self.maybe("for", self.text())
        return ["waive", "ceiling", *scope, "because", self.text()]

    def joined(self, make, operators, max_count=3):
        return (
            self.some(make, max_count, self.pick(operators).split()) if self.maybe(1, chance=0.15) else make()
        )

    def expression(self, depth):
        def factor():
            return self.maybe("-", chance=0.1) + self.postfix(depth)

        def operand():
            return self.joined(factor, ["*", "/", "%"]) + self.maybe("steps", chance=0.05)

        def comparison():
            tokens = self.joined(lambda: self.joined(operand, ["+", "-"]), ["==", "<=", "in", "not in"], 2)
            return self.maybe("not", chance=0.2) + tokens

        return self.joined(lambda: self.joined(lambda: self.joined(comparison, ["and"]), ["or"]), ["where"])

    def postfix(self, depth):
        ends = [list] * 4 + [lambda: [".field"], lambda: [".", "field"]]
        ends += [lambda: ["[", *self.expression(depth - 1), "]"]] * bool(depth)
        return self.atom(depth) + self.pick(ends)()

    def atom(self, depth):
        def inner():
            return self.expression(depth - 1)

        def listed(make):
            return self.maybe(*self.some(make, 3, [","]), *self.maybe(","), chance=0.9)

        def comprehension():
            return ["[", *inner(), *self.loop(depth - 1), "]"]

        if not depth or self.maybe(1, chance=0.3):
            words = [self.text(), ".item", "true", self.pick(STRINGS), self.pick(NUMBERS), self.pick(NAMES)]
            return self.pick([*([word] for word in words), ["(", ".", "==", ".", ")"]])
        return self.pick(
            [
                lambda: ["[", *listed(inner), "]"],
                lambda: ["{", *listed(lambda: [*inner(), ":", *inner()]), "}"],
                lambda: ["f", "(", *listed(lambda: self.maybe("option", "=") + inner()), ")"],
                lambda: ["all", "(", *inner(), *self.loop(depth - 1), ")"],
                lambda: ["(", *inner(), ")"],
                comprehension,
                lambda: ["sum", "(", *comprehension(), *self.maybe(","), ")"],
            ]
        )()


def spaced(tokens, random):
    """Any white space, but no blank line."""
    return "".join(token + random.choice([" ", " ", "\t", "   ", "\n", " \n    "]) for token in tokens)


def commented(tokens, random):
    gaps = [" # {} \n", "\n# {}\n", "\n\n  #{}\n\n", "\n\n\n", ' # {0} "\n # {0} [\n']
    rate = random.choice([0.02, 0.1, 0.6])
    return "".join(
        token + (random.choice(gaps).format(number) if random.random() < rate else " ")
        for number, token in enumerate(["", *tokens])
    )
