import pandas as pd
import pytest
import sympy

import symrsv as sr
from tests.fitting.worlds import CHANGE, simulated

b0, b1, t0, t1, t2, t3, s, k = sympy.symbols("b0 b1 t0 t1 t2 t3 s k")
MEDIATOR, INDEX = "m = b0 + b1*x + Normal(0, s)", "t0 + t1*x + t2*m + t3*x*m"


def same(value, expected):
    return sympy.expand(value - expected) == 0


def test_the_four_way_split_of_a_linear_model():
    table = sr.mediation(sr.Model(f"{MEDIATOR}; y = {INDEX}"), *CHANGE, at={"m": "k"})
    expected = {
        "controlled direct": t1 + t3 * k,
        "reference interaction": t3 * (b0 - k),
        "mediated interaction": t3 * b1,
        "pure indirect": t2 * b1,
    }
    assert all(same(table[row], value) for row, value in expected.items())
    assert same(table["total"], sum(expected.values())) and table.stderr is None


def test_valeri_and_vanderweele_on_the_ratio_scale():
    model = sr.Model(f"{MEDIATOR}; y = Poisson(exp({INDEX}))")
    table = sr.mediation(model, *CHANGE, functional="log-mean")
    assert same(table["pure direct"], t1 + t3 * (b0 + t2 * s**2) + t3**2 * s**2 / 2)
    assert same(table["total indirect"], b1 * (t2 + t3)) and "ratio" in str(table)


def test_the_averages_are_the_flow_with_the_mediators_as_one_group():
    model = sr.Model("x: 0 -> 1; a = 2*x + Normal(0, 1); b = x*a + 1; y = x*b + a**2")
    table, flow = sr.mediation(model, at={"a": 0, "b": 3}), sr.rsv(model, groups={"both": ["a", "b"]})
    assert (table["average direct"], table["average indirect"]) == (flow["x", "y"], flow["both"])
    assert table["proportion mediated"] == flow["both"] / flow.total and table["controlled direct"] == 3


@pytest.mark.parametrize("options", [{}, {"mediators": "n", "at": {"n": 1}}, {"functional": "log-mean"}])
def test_a_fitted_table_is_the_exact_one_of_its_equations(options):
    data = simulated(60).assign(n=lambda d: d.y, y=lambda d: 5 + d.y + d.m * d.w)
    model = sr.fit("m ~ x + w; n ~ x*m; y ~ x*n + m*n + w", data)
    fitted = sr.mediation(model, *CHANGE, resamples=20, **options)
    exact = sr.mediation(sr.Model(str(model)), *CHANGE, population=data, **options)
    assert dict(fitted.values) == pytest.approx({row: float(exact[row]) for row in exact})
    assert list(fitted.to_frame().columns[:5]) == ["effect", "value", "stderr", "lower", "upper"]


def test_what_the_formulas_force_to_zero_is_shown_as_assumed():
    table = sr.mediation(sr.fit("m ~ x; y ~ x + m", simulated()), *CHANGE, at={"m": 0}, resamples=20)
    marked = [line.split("  ")[0] for line in str(table).splitlines() if line.endswith("assumed")]
    assert marked == ["reference interaction", "mediated interaction"] and table["mediated interaction"] == 0


def test_the_framing_experiment(real_data):
    data, others = pd.read_csv(real_data / "files/data/framing.csv"), "age + educ + gender + income"
    spec = f"emo ~ treat + {others}; cong_mesg ~ emo*treat + {others}"
    table = sr.mediation(sr.fit(spec, data, families={"cong_mesg": "probit"}), {"treat": 0}, {"treat": 1})
    for row, value, interval in [
        ("pure indirect", 0.07769, (0.031, 0.136)),
        ("total indirect", 0.10137, (0.043, 0.167)),
        ("pure direct", -0.00775, (-0.112, 0.115)),
        ("total direct", 0.01592, (-0.110, 0.140)),
        ("total", 0.09361, (-0.035, 0.225)),
    ]:
        assert table[row] == pytest.approx(value, abs=6e-6)
        assert table.interval[row] == pytest.approx(interval, abs=0.015)


@pytest.mark.parametrize(
    ("foreground", "options", "message"),
    [
        ({"x": 1, "z": 1}, {}, "one source"),
        ({"x": 1}, {"at": {"y": 0}}, "each mediator.*m"),
        ({"x": 1}, {"at": 3}, "at must map"),
        ({"x": 1}, {"mediators": "y"}, "no mediator"),
    ],
)
def test_bad_input(foreground, options, message):
    with pytest.raises(sr.Error, match=message):
        sr.mediation(sr.Model("m = x + z; y = m*x"), {"x": 0, "z": 0}, foreground, **options)
