"""One-to-one matching against brute force."""

import itertools
import random

import pytest

from rubric.evaluation.frame import Frame
from rubric.evaluation.function import Refuted
from rubric.evaluation.functions.match_index import MatchIndex
from rubric.evaluation.functions.match_rules import MatchRules
from rubric.evaluation.functions.match_values import differences, is_accepted
from rubric.evaluation.functions.matches_calls import MATCHES_CALLS
from rubric.evaluation.functions.pairing import maximum_pairing
from rubric.evaluation.values import Member
from rubric.model.episode import Event
from rubric.model.unknown import Unknown
from rubric.support.cell import Cell

DOUBT = Unknown("unreadable_content", "not read")
ARGS = [{}, {"x": 1}, {"y": 1}, {"x": 1, "y": 1}]


def random_member(rng):
    kind = rng.choices(["plain", "broken", "filtered", "unread"], [12, 2, 2, 1])[0]
    args = DOUBT if kind in ("broken", "unread") else rng.choice(ARGS)
    name = DOUBT if kind == "unread" else rng.choice("aab")
    event = Event("calls", {"name": name, "args": args}, DOUBT if kind == "unread" else None)
    return Member(event, event, DOUBT if kind in ("filtered", "unread") else None)


def worlds(members, expected):
    """Each list of calls that the members may stand for. Unread content may hide calls at any position."""
    choices = []
    for member in members:
        if member.event.doubt is None:
            name, args = member.event.fields["name"], member.event.fields["args"]
            readings = [[(name, each)] for each in ([ARGS[0], ARGS[3]] if args is DOUBT else [args])]
            choices.append(readings + [[]] * (member.doubt is not None))
    found = {repr(calls): calls for parts in itertools.product(*choices) for calls in [sum(parts, [])]}  # noqa: RUF017
    if len(choices) < len(members):
        for _ in range(max(len(expected), 1)):
            for calls in list(found.values()):
                for at, name in itertools.product(range(len(calls) + 1), "ab"):
                    longer = [*calls[:at], (name, ARGS[3]), *calls[at:]]
                    found[repr(longer)] = longer
    return found.values()


def brute_force(calls, expected, ordered, extra):
    if not extra and len(calls) != len(expected):
        return False
    return any(
        all(
            name == wanted["name"] and wanted.get("args", {}).items() <= args.items()
            for (name, args), wanted in zip(chosen, expected, strict=True)
        )
        for chosen in (itertools.combinations if ordered else itertools.permutations)(calls, len(expected))
    )


@pytest.mark.parametrize(("ordered", "extra"), list(itertools.product([True, False], repeat=2)))
def test_the_result_is_known_if_every_reading_of_the_calls_agrees(ordered, extra):
    rng, seen = random.Random(14), set()
    for _ in range(600):
        members = [random_member(rng) for _ in range(rng.randint(0, 4))]
        expected = [
            {"name": rng.choice("aab")} | ({"args": rng.choice(ARGS[1:])} if rng.random() < 0.6 else {})
            for _ in range(rng.randint(0, 3))
        ]
        outcomes = {brute_force(calls, expected, ordered, extra) for calls in worlds(members, expected)}
        arguments = Frame(None), members, expected, ordered, extra
        result = MATCHES_CALLS.evaluate(*arguments)
        truth = False if isinstance(result, Refuted) else result
        assert outcomes == ({True, False} if isinstance(truth, Unknown) else {truth}), (members, expected)
        if truth is False:
            is_order = brute_force_any(members, expected, extra)
            assert (result.explain().code == "out_of_order") is is_order
            assert MATCHES_CALLS.explain(*arguments) == result.explain()
        seen.add(len(outcomes) > 1 or str(truth))
    assert len(seen) == 3


def brute_force_any(members, expected, extra):
    return any(brute_force(calls, expected, False, extra) for calls in worlds(members, expected))


def test_a_pairing_is_as_large_as_any():
    rng = random.Random(14)
    for _ in range(500):
        rows = [rng.getrandbits(7) & rng.getrandbits(7) for _ in range(rng.randint(1, 8))]
        reachable = {0}
        for row in rows:
            reachable |= {used | 1 << at for used in reachable for at in range(7) if row >> at & 1}
        pairing = maximum_pairing(rows)
        assert all(rows[row] >> item & 1 for row, item in pairing.items())
        assert len(set(pairing.values())) == len(pairing) == max(used.bit_count() for used in reachable)


def test_a_pairing_can_move_thousands_of_rows_to_make_room():
    rows = [0b11 << at for at in range(5000)] + [1]
    assert len(maximum_pairing(rows)) == len(rows)


def random_value(rng, depth=2):
    kind = rng.random() if depth else 1
    if kind < 0.5:
        return {key: random_value(rng, depth - 1) for key in rng.sample("ab", rng.randint(0, 2))}
    if kind < 0.7:
        return [random_value(rng, depth - 1) for _ in range(rng.randint(0, 2))]
    return rng.choice([1, 1.0, True, "1", Cell("1.0", 1.0), "a", "A", "a.", "", None, float("nan"), DOUBT])


def test_the_index_leaves_out_only_what_differs_and_each_difference_has_a_place():
    rng = random.Random(14)
    for _ in range(1000):
        flags = ("unordered", "unordered_maps", "exact_keys", "alternatives", "case")
        chosen = {flag: rng.random() < 0.5 for flag in flags} | rng.choice(
            [{}, {"missing": ""}, {"ignore": "."}]
        )
        rules, expected = MatchRules(**chosen), random_value(rng)
        values = [random_value(rng) for _ in range(12)]
        candidates = MatchIndex(values, rules).candidates(rules.accepted(expected))
        for at, value in enumerate(values):
            differs = is_accepted(value, expected, rules) is False
            assert differs or candidates >> at & 1, (value, expected, rules)
            assert differs == bool(list(differences(value, expected, rules)))
