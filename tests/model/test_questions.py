"""How a call's arguments are read and checked."""

import pytest
import sympy

import symrsv as sr

MEDIATION = "M = a*X; Y = b*M + X"
CHANGE = {"X": 0}, {"X": 1}


@pytest.mark.parametrize(
    ("text", "change", "keywords", "advice"),
    [
        (MEDIATION, ({"X": 0}, {"x": 1}), {}, "Did you mean X"),
        (MEDIATION, ({}, {"X": 1}), {}, "no background"),
        (MEDIATION, (None, None), {}, "Name a change"),
        (MEDIATION, ({"X": 0, "M": 0}, {"X": 1, "M": 1}), {}, r"cut=\['M'\].*observed="),
        (MEDIATION, ({"X": float("nan")}, None), {}, "finite real number"),
        (MEDIATION, ({"X": "M"}, None), {}, "cannot depend on M"),
        (MEDIATION, ({"X": "Normal(0, 1)"}, None), {}, "cannot be noise"),
        (MEDIATION, ({"Y": 0}, None), {}, "cannot be a source"),
        (MEDIATION, CHANGE, {"params": {"aa": 1}}, "Did you mean a"),
        (MEDIATION, CHANGE, {"params": {"M": 1}}, "not a parameter"),
        (MEDIATION, CHANGE, {"params": {"a": "b", "b": "a"}}, "each other"),
        (MEDIATION, CHANGE, {"outcome": "y"}, "Did you mean Y"),
        (MEDIATION, CHANGE, {"cut": ["M"]}, "not a source"),
        (MEDIATION, CHANGE, {"observed": {"M": 1}}, "must include the source X"),
        (MEDIATION, CHANGE, {"functional": "median"}, "Quantile"),
        (MEDIATION, CHANGE, {"budget": 0}, "positive"),
        ('Y = "a" if X else "b"', CHANGE, {}, "is a category"),
        ('R = "a" if X else "b"; Y = R == "A"', CHANGE, {}, 'has "a"'),
        ("A = X; B = X", CHANGE, {}, "no children: A, B"),
        ("A = X; B = A; C = B; Y = C", CHANGE, {"groups": {"G": ["A", "C"]}}, "comes back"),
        ("A = X; B = A; Y = B", CHANGE, {"groups": {"G": ["A"], "H": ["A", "B"]}}, "overlap"),
        ('Y = plan == "pro"', ({"plan": "free"}, {"plan": "Pro "}), {}, 'has "pro"'),
        ('Y = plan == "pro"', ({"plan": 0}, {"plan": 1}), {}, "category"),
    ],
)
def test_bad_calls_say_what_to_change(text, change, keywords, advice):
    with pytest.raises(sr.ModelError, match=advice):
        sr.rsv(sr.Model(text), *change, **keywords)


@pytest.mark.parametrize("typo", ["treatmnt", "Treatment", "treatments", "traetment", "treatmant"])
def test_a_typo_does_not_pass_as_a_parameter(typo):
    text, change = f"M = 0.5*{typo}\nY = 0.2*treatment + 0.8*M", ({"treatment": 0}, {"treatment": 1})
    with pytest.raises(sr.ModelError, match="line 1, column 9.*Did you mean treatment"):
        sr.rsv(sr.Model(text), *change)
    fifth = sympy.Rational(1, 5)
    assert sr.rsv(sr.Model(f"parameter {typo}\n{text}"), *change).total == fifth
    assert sr.rsv(sr.Model(text), *change, params={typo: 1}).total == fifth


@pytest.mark.parametrize(
    ("node", "parameter"),
    [("price1", "price2"), ("price", "price0"), ("Ab", "ab"), ("rate", "rats"), ("X1000", "b1000")],
)
def test_digits_and_short_names_are_no_typos(node, parameter):
    assert sr.rsv(sr.Model(f"Y = {parameter}*{node}"), {node: 0}, {node: 1}).total == sympy.Symbol(parameter)


def test_defaults_give_way_to_the_call():
    model = sr.Model("X: 0 -> 1; a = 2; Y = a*X")
    assert sr.rsv(model).total == 2
    assert sr.rsv(model, params={"a": "3*a"}).total == 3 * sympy.Symbol("a")
    assert sr.rsv(model, {"X": "x0"}, {"X": "x0 + 5/9"}).total == sympy.Rational(10, 9)
    assert sr.rsv(model, {"X": 1, "a": 0}, {"a": "k"}, params={"k": 4}).edges == {
        ("X", "Y"): 0,
        ("a", "Y"): 4,
    }


def test_naming_a_node_cuts_its_equation():
    model = sr.Model(MEDIATION)
    assert sr.rsv(model, {"M": 0}, {"M": 1}).edges == {("M", "Y"): sympy.Symbol("b")}
    both = sr.rsv(model, {"X": 0, "M": 0}, {"X": 1, "M": 0}, cut=["M"])
    assert (both.total, both["X", "M"]) == (1, 0)


def test_a_named_outcome_survives_printing():
    model = sr.Model("A = X; B = 2*X", outcome="B")
    assert sr.rsv(sr.Model(str(model)), *CHANGE).total == 2


def test_a_group_is_one_node():
    model = sr.Model("P1 = X; P2 = P1; Y = P1*P2*X")
    flow = sr.rsv(model, *CHANGE, groups={"P": ["P1", "P2"]})
    assert flow.edges == dict.fromkeys([("X", "P"), ("P", "Y"), ("X", "Y")], sympy.S.Half)


def test_a_models_diagram():
    model = sr.Model("U = Normal(0, 1); M = a*X + U; Y = M + U")
    assert model.diagram("X", hidden=["U"]) == sr.Diagram("X -> M; M -> Y; M <-> Y")
