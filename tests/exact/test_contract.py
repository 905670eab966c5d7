"""Every method gives what the definition gives, on random models."""

import random
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

import pandas as pd
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

import symrsv as sr
from tests.oracle import Case, random_case, true_flow

GENERAL = ["auto", "recursion", "paths", "value-sweep"]
POLYNOMIAL = [*GENERAL, "monomials", "monomial-sweep"]
METHODS = {"any": GENERAL, "polynomial": POLYNOMIAL, "linear": [*POLYNOMIAL, "linear"]}

seeds = st.integers(0, 10**9)
kinds = pytest.mark.parametrize("kind", METHODS)


def arguments(case):
    return sr.Model(case.text, "Y"), case.background, case.foreground


def setting(case):
    functional = case.functional if isinstance(case.functional, str) else sr.Quantile(case.functional)
    population = pd.DataFrame(case.rows) if case.rows[0] else None
    keywords = {"functional": functional, "groups": case.groups, "observed": case.observed}
    return keywords | {"population": population}


def check(case, methods, symbolic=False):
    edges, before = true_flow(case)
    for method in methods:
        flow = sr.rsv(
            *arguments(case), method=method, params=None if symbolic else case.params, **setting(case)
        )
        flow = flow.subs(case.params) if symbolic else flow
        for (start, end), value in edges.items():
            if start is not None:
                assert flow[start, end] == value, (method, case, start, end)
            elif end in case.background:
                assert flow[end] == value, (method, case, end)
        total = sum(value for (start, _), value in edges.items() if start is None)
        assert (flow.before, flow.total, flow.after) == (before, total, before + total), (method, case)


@kinds
@settings(max_examples=40)
@given(seeds)
def test_with_numbers(kind, seed):
    check(random_case(seed, kind), METHODS[kind])


@kinds
@settings(max_examples=12)
@given(seeds)
def test_with_symbols(kind, seed):
    check(random_case(seed, kind, symbolic=True, nodes=1 + seed % 2), METHODS[kind], symbolic=True)


@kinds
@settings(max_examples=20)
@given(seeds)
def test_with_noise(kind, seed):
    check(random_case(seed, kind, noisy=2, nodes=1 + seed % 2), METHODS[kind])


def with_extensions(seed, kind):
    """A noisy case with some of a functional, a group, evidence and a population."""
    rng = random.Random(seed)
    case = random_case(seed, kind, noisy=2, symbolic=True, nodes=2)
    if rng.random() < 0.4:
        case.functional = rng.choice(["variance", Fraction(1, 2), Fraction(9, 10)])
    if rng.random() < 0.4:
        case.groups = {"G": rng.choice([["M0", "M1"], list(case.background), [*case.background, "M0"]])}
    if "a" in case.params and rng.random() < 0.5:
        del case.params["a"]
        case.rows = [{"a": value} for value in (1, 1, -2)]
    if rng.random() < 0.4:
        person = case.simulate(case.foreground, *rng.choice(list(case.noises())))
        case.observed = case.foreground | {n: person[n] for n in rng.sample(list(case.equations), 2)}
    return case


@kinds
@settings(max_examples=25)
@given(seeds)
def test_with_functionals_groups_evidence_and_populations(kind, seed):
    case = with_extensions(seed, kind)
    check(case, METHODS[kind] if case.functional == "mean" else ["auto", "recursion", "value-sweep"])


def wide_case(seed):
    """Five players read through sums, products or extremes, at the root or below a node."""
    rng = random.Random(seed)
    size, inner = 5, rng.random() < 0.5
    players = [f"V{i}" for i in range(size)]
    weighted = [f"({rng.choice([1, 1, 2, 3, -1, 0, '1/2', 40])})*{name}" for name in players]
    tally = rng.choice(
        [
            f"{' + '.join(weighted)} >= {rng.randint(0, 4)}",
            f"2*({' + '.join(weighted[:2])}) > {' + '.join(weighted[2:])}",
            f"({' + '.join(weighted)})**2",
            f"{' + '.join(weighted)} - 1/2",
            f"3*(0 < {' + '.join(weighted)} + 1 <= 5/2)",
            f"({' + '.join(weighted)} > 1) and ({' + '.join(players)} > 2)",
            f"max({', '.join(weighted)})",
            "*".join(f"(1 + {term})" for term in weighted),
            " or ".join(f"{term} > 1" for term in weighted),
            f"1/({' + '.join(players)}) if {' + '.join(players)} else V0",
            f"Bernoulli(1/4) + {' + '.join(weighted)} > 2",
        ]
    )
    equations = {}
    if inner:
        sources = ["X0", "X1"]
        equations["H"] = "X0 + 2*X1"
        for name in players:
            equations[name] = rng.choice(["H > 1", "H > 0", "H*H", "H - 1", "H == 2"])
    else:
        sources = players
    equations |= {
        "T": tally,
        "Y": rng.choice(["T", "T*T - T/2", "(T > 1/2) + 2*(T == 1)", "T - 1 <= 1/2", f"T*{sources[0]}"]),
    }
    return Case(equations, dict.fromkeys(sources, Fraction(0)), dict.fromkeys(sources, Fraction(1)))


@settings(max_examples=24)
@given(seeds)
def test_wide_equations_folded_one_edge_at_a_time(seed):
    check(wide_case(seed), ["auto", "value-sweep"])


def layered_case(seed):
    """Two full layers of three, perhaps with noise, an edge that skips a layer, or a group."""
    rng = random.Random(seed)
    above, equations = ["X0", "X1", "X2"], {}
    for node in "M0", "M1", "M2":
        tally = " + ".join(f"({rng.randint(-1, 3)})*{name}" for name in above)
        equations[node] = rng.choice(
            [f"{tally} > 1", f"max({tally}, 1)", f"Bernoulli(3/4 if {tally} > 1 else 1/4)"]
        )
    equations["Y"] = rng.choice(["M0 + M1 + M2 > 1", "max(M0*M1, M2)", "M0*M1*M2 > X0"])
    groups = {"G": ["X0", "X1"]} if rng.random() < 0.2 else {}
    return Case(
        equations, dict.fromkeys(above, Fraction(0)), dict.fromkeys(above, Fraction(1)), groups=groups
    )


@settings(max_examples=15)
@given(seeds)
def test_layers_that_play_a_game_in_one_step(seed):
    case = layered_case(seed)
    check(case, ["value-sweep"])
    flow, paths = (call(*arguments(case), groups=case.groups) for call in (sr.rsv, sr.path_values))
    for edge, value in flow.edges.items():
        assert value == sum(share for path, share in paths.items() if edge in pairwise(path)), case


@kinds
@settings(max_examples=15)
@given(seeds)
def test_each_edge_carries_the_sum_of_its_paths(kind, seed):
    case = random_case(seed, kind, noisy=seed % 2)
    flow, paths = sr.rsv(*arguments(case)), sr.path_values(*arguments(case))
    for edge, value in flow.edges.items():
        assert value == sum(share for path, share in paths.items() if edge in pairwise(path)), case


@kinds
@settings(max_examples=15)
@given(seeds)
def test_the_formula_in_switches_gives_every_world(kind, seed):
    rng, case = random.Random(seed), random_case(seed, kind, noisy=seed % 2, nodes=2)
    formula, edges = sr.counterfactual(*arguments(case)), list(sr.rsv(*arguments(case)).edges)
    for _ in range(4):
        active = [edge for edge in edges if rng.random() < 0.7]
        changed = [name for name in case.background if rng.random() < 0.7]
        switches = {sr.switch(*edge): int(edge in active) for edge in edges}
        switches |= {sr.switch(name): int(name in changed) for name in case.background}
        value = sr.counterfactual(*arguments(case), active=active, changed=changed)
        assert formula.xreplace({symbol: sympy.Integer(on) for symbol, on in switches.items()}) == value, case


@settings(max_examples=10)
@given(seeds)
def test_theorem_6_equals_the_recursion_symbolically(seed):
    case = random_case(seed, "linear")
    equations = {
        node: " + ".join([f"c_{node} + Normal(0, s)", *(f"a_{p}_{node}*{p}" for p in case.reads(node))])
        for node in case.equations
    }
    model = sr.Model(replace(case, equations=equations).text)
    change = (
        {name: f"{name}_old" for name in case.background},
        {name: f"{name}_new" for name in case.background},
    )
    closed, recursive = (sr.rsv(model, *change, method=method) for method in ("linear", "recursion"))
    assert all(sympy.expand(closed[edge] - value) == 0 for edge, value in recursive.edges.items())
    assert closed.total.free_symbols


@settings(max_examples=15)
@given(seeds)
def test_a_game_ends_in_its_edges_values(seed):
    case = random_case(seed, noisy=seed % 2)
    flow = sr.rsv(*arguments(case))
    for node in [None, *dict.fromkeys(start for start, _ in flow.edges)]:
        game = sr.game(*arguments(case), node=node)
        for player, value in game.values.items():
            assert value == flow[player]
            assert value == sum(worth * game.weight(player, chosen) for chosen, worth in game.worths.items())


def test_an_unknown_quantile_shows_the_parameters_of_its_noise():
    model = sr.Model("X: 0 -> 1; Y = X + s*Gamma(2, 1) + Beta(2, 3)")
    flow = sr.rsv(model, functional=sr.Quantile(0.9))
    assert flow.total == 1
    assert [symbol.name for symbol in flow.before.free_symbols] == ["s"]
