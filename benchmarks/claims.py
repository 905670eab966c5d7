"""Each time is CPU time, after a first call has loaded what is needed. It includes solving the flows that a
claim speaks of. No other tool makes such proofs, so the baseline is the time of those flows alone.
"""

import time

import sympy

import symrsv as sr


def two_flows(model):
    return sr.rsv(model), sr.rsv(model, model.foreground, model.background)


def sources_are_negated(model):
    there, back = two_flows(model)
    return [sympy.Eq(there[source], -back[source]) for source in model.background]


def edges_are_negated(model):
    there, back = two_flows(model)
    return [sympy.Eq(there[edge], -back[edge]) for edge in there.edges]


def timed(call):
    start = time.process_time()
    return call(), time.process_time() - start


def on_each_graph(function):
    return [function(sr.generic(graph, "functions")) for size in range(2, 6) for graph in sr.dags(size)]


def positive(text, assume):
    model = sr.Model(f"X: 0 -> 1; M = a*X + Normal(0, s); {text}")
    return sr.prove(sr.rsv(model)["X", "M"] > 0, model, assume=assume).result


def refuted_graphs():
    results = on_each_graph(lambda model: sr.prove(edges_are_negated(model)).result)
    return f"{results.count('refuted')} refuted, {results.count('proved')} proved"


def rows():
    sr.prove_for_graphs(edges_are_negated, 3)
    positive("Y = sigmoid(b*M)", "a > 0")
    _, baseline = timed(lambda: on_each_graph(edges_are_negated))
    yield {"case": "Two flows on all 184 graphs", "result": "", "time": f"{baseline:.2g} s", "ratio": ""}
    graphs = {
        "Reversal negates the sources, on those": lambda: sr.prove_for_graphs(sources_are_negated).result,
        "Reversal negates the edges, decided on each of those": refuted_graphs,
    }
    single = {
        "A probit's indirect flow is positive": lambda: positive("Y = Phi(c*X + b*M)", "a > 0, b > 0"),
        "The same without b > 0": lambda: positive("Y = Phi(c*X + b*M)", "a > 0"),
        "A logit's, under its integrals": lambda: positive("Y = sigmoid(c*X + b*M)", "a > 0, b > 0"),
    }
    for case, call in (graphs | single).items():
        result, seconds = timed(call)
        ratio = f"{seconds / baseline:.2g}×" if case in graphs else ""
        yield {"case": case, "result": result, "time": f"{seconds:.2g} s", "ratio": ratio}
