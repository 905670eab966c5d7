"""Each shortcut of the sweeps gives what the plain definition gives."""

import random
from fractions import Fraction

import pytest
from flint import fmpq
from hypothesis import given, settings
from hypothesis import strategies as st

import symrsv as sr
from symrsv.exact import solvers
from symrsv.exact.methods.monomial_sweep import chains
from symrsv.exact.methods.value_sweep import affine, counts, schedule, sweep
from symrsv.exact.methods.votes.base import Weights
from symrsv.exact.methods.votes.halves import Halves
from symrsv.exact.methods.votes.rows import PackedRows
from symrsv.exact.methods.votes.table import SumTable
from symrsv.exact.shapley import shapley_value, subsets
from tests.exact.test_contract import check, seeds, wide_case, with_extensions
from tests.oracle import Case, random_case


@settings(max_examples=120)
@given(
    st.lists(st.integers(-6, 9), min_size=1, max_size=7),
    st.lists(st.integers(-20, 50), min_size=1, max_size=3),
    st.sampled_from([PackedRows, Halves, SumTable]),
    st.booleans(),
)
def test_a_vote_by_each_method(numerators, halves, method, is_long):
    tilt = fmpq(is_long and method is not PackedRows, 10**25)
    weights = [fmpq(n, 3) + tilt * place for place, n in enumerate(numerators)]
    limits = [fmpq(half, 6) for half in halves]

    def worth(tally):
        return fmpq(sum(5**place * (tally > limit) + (tally == limit) for place, limit in enumerate(limits)))

    def tally(coalition):
        return sum((weights[player] for player in coalition), fmpq(0))

    players = range(len(weights))
    vote = method(Weights(weights, limits))
    expected = [shapley_value(player, players, lambda chosen: worth(tally(chosen))) for player in players]
    assert vote.values([worth(total) for total in vote.totals()]) == expected
    assert {vote.class_of(tally(chosen)) for chosen in subsets(players)} == set(range(len(vote.totals())))
    for index, total in enumerate(vote.totals()):
        assert tally(set(players) - set(vote.absent(index))) == total


@pytest.mark.parametrize("low", [1, -9])
def test_the_methods_agree_on_a_larger_vote(low):
    rng = random.Random(low)
    weights = [fmpq(rng.randint(low, 30)) for _ in range(25)]
    found = [
        method(Weights(weights, [sum(weights) * 3 / 5 + fmpq(1, 7)])).values([fmpq(0), fmpq(1)])
        for method in (PackedRows, Halves, SumTable)
    ]
    assert found[0] == found[1] == found[2] and sum(found[0]) == 1


def eager(monkeypatch):
    """Makes the shortcuts for large models apply to small ones."""
    monkeypatch.setattr(sweep, "_FEW_STATES", 0)
    monkeypatch.setattr(affine, "LEAST_GAIN", 0)
    monkeypatch.setattr(counts, "LEAST_GAIN", 0)
    monkeypatch.setattr(counts, "_WIDE", 1)
    monkeypatch.setattr(schedule, "_WIDE", 2)
    monkeypatch.setattr(schedule, "_INPUTS_PER_TOTAL", 0)
    monkeypatch.setattr(chains, "_WIDE", 2)
    monkeypatch.setattr(chains, "_PARENTS_PER_LINK", 1)
    form = property(lambda solver: (0, chains.chained(solver.problem, solver.tables)))
    monkeypatch.setattr(solvers.MonomialSweep, "_form", form)


def ratio_case(seed):
    """An average over two segments, in which the outcome is linear in the revenue alone."""
    rng = random.Random(seed)
    equations = {
        "R": rng.choice(["N0*V0 + N1*V1", "N0*V0 + N1*V1*Bernoulli(1/4)", "max(N0, V0) + a*N1*V1"]),
        "Y": rng.choice(["R/(N0 + N1)", "R*N0 - V1 if N0 > N1 else 2", "R*R/N1", "R/N0 + V0*V1"]),
    }
    change = [{name: Fraction(rng.randint(1, 9), 2) for name in ("N0", "V0", "N1", "V1")} for _ in "ab"]
    return Case(equations, *change, params={"a": Fraction(3)} if "a*" in equations["R"] else {})


@settings(max_examples=35)
@given(seeds)
def test_running_totals_and_affine_merging(seed):
    with pytest.MonkeyPatch.context() as monkeypatch:
        eager(monkeypatch)
        check(random_case(seed, noisy=seed % 2), ["value-sweep"])
        check(ratio_case(seed), ["value-sweep"], symbolic=seed % 4 == 0)
        check(random_case(seed, "polynomial", noisy=seed % 2), ["value-sweep", "monomial-sweep"])


@settings(max_examples=10)
@given(seeds)
def test_the_same_with_other_functionals_groups_and_evidence(seed):
    with pytest.MonkeyPatch.context() as monkeypatch:
        eager(monkeypatch)
        check(with_extensions(seed, "any"), ["value-sweep"])
        check(with_extensions(seed, "polynomial"), ["auto"])
        check(wide_case(seed), ["value-sweep"])


def test_the_square_of_a_long_sum():
    changes = {f"X{i}": i % 7 + 1 for i in range(200)}
    flow = sr.rsv(
        sr.Model(f"Y = (5 + {' + '.join(changes)})**2"), dict.fromkeys(changes, 0), changes, budget=1
    )
    assert all(flow[name, "Y"] == change * (10 + sum(changes.values())) for name, change in changes.items())


@pytest.mark.parametrize("functional", ["log-mean", "log-odds"])
@pytest.mark.parametrize(
    "equations",
    [
        "M = X/4 + Z/8; Y = 1/8 + M/2 + X/8",
        "M = Bernoulli(1/4 + X/2); Y = 1/8 + M*Z/4 + X/4 + Z*Z/8",
        "M = X + Uniform(0, 1); Y = Bernoulli(M/4 + Z/4)",
    ],
)
def test_no_shortcut_takes_a_ratio_scale_for_a_mean(equations, functional, monkeypatch):
    eager(monkeypatch)
    call = sr.Model(equations), {"X": 0, "Z": 0}, {"X": 1, "Z": 1}
    plain, flow = (sr.rsv(*call, method=method, functional=functional) for method in ("recursion", "auto"))
    assert flow.map(float).edges == pytest.approx(plain.map(float).edges, rel=1e-14)
    assert float(sum(sr.path_values(*call, functional=functional).values())) == pytest.approx(
        float(plain.total)
    )
    formula = sr.counterfactual(*call, functional=functional)
    assert float(formula.subs(dict.fromkeys(formula.free_symbols, 1))) == pytest.approx(float(plain.after))
    for method in "linear", "monomials", "monomial-sweep":
        with pytest.raises(sr.NotApplicable):
            sr.rsv(*call, method=method, functional=functional)


@pytest.mark.parametrize(
    "equations",
    [
        "A = X; B = X; C = X; Y = 1/(A + B + C - 2)",
        "A = X + Z; B = X*Z; C = X - Z; D = A + B + C; E = A*B + C; F = A - B + 2*C; Y = D*F/(E - 2)",
        "V[i] = X for i in 1..6; Y = log(abs(sum(i*V[i] for i in 1..6) - 8))",
    ],
)
def test_an_undefined_world_is_found_again_for_its_message(equations, monkeypatch):
    eager(monkeypatch)
    sources = ["X", "Z"] if "Z" in equations else ["X"]
    with pytest.raises(sr.UndefinedValue, match="Y = .* is undefined at .* active edges"):
        sr.rsv(
            sr.Model(equations), dict.fromkeys(sources, 0), dict.fromkeys(sources, 1), method="value-sweep"
        )
