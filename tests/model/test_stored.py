"""Text and pickles that version 0.1.0 stored open with the flows that it computed for them."""

import base64
import json
import pickle
from pathlib import Path

import pytest
import sympy

import symrsv as sr

STORED = json.loads((Path(__file__).parent / "stored_by_0.1.0.json").read_text(encoding="utf-8"))
CHANGE = {"X": 0}, {"X": 1}


def unpickled(case):
    return pickle.loads(base64.b64decode(case["pickle"]))


def assert_same_flow(flow, edges):
    assert set(flow.edges) == {(start, end) for start, end, _ in edges}
    for start, end, value in edges:
        found, stored = sympy.sympify([sympy.srepr(flow[start, end]), value])
        assert sympy.simplify(found - stored) == 0, (start, end)


@pytest.mark.parametrize("name", STORED["texts"])
def test_model_text(name):
    case = STORED["texts"][name]
    model = sr.Model(case["text"])
    assert model == sr.Model(case["printed"]) == unpickled(case)
    for opened in model, pickle.loads(pickle.dumps(model)), sr.Model(model.equations, model.outcome):
        assert_same_flow(sr.rsv(opened, model.background, model.foreground), case["edges"])


@pytest.mark.parametrize("name", STORED["objects"])
def test_pickled_models(name):
    case = STORED["objects"][name]
    assert_same_flow(sr.rsv(unpickled(case), *CHANGE), case["edges"])


def test_a_fitted_model_keeps_its_covariance():
    case = STORED["objects"]["fitted"]
    flow = sr.delta_method(unpickled(case), *CHANGE)
    for start, end, error in case["stderr"]:
        assert flow.stderr[start, end] == pytest.approx(error)


@pytest.mark.parametrize("name", STORED["graphs"])
def test_graph_text(name):
    case = STORED["graphs"][name]
    kind = getattr(sr, case["kind"])
    graph = kind(case["text"])
    assert graph == kind(case["printed"]) and sorted(graph.nodes) == case["nodes"]
    assert sr.identify(graph, *case["query"]).identifiable == case["identifiable"]
