"""Draws the manual's pictures. Run it as ``python docs/images/draw.py``."""

from pathlib import Path

import sympy

import symrsv as sr

SHOP = "campaign: 0 -> 1; visits = 100 + 60*campaign; sales = visits*(2 + campaign)"
CROWDED = SHOP + " - 10*queue; queue = visits/20"
TRIANGLE = {"campaign": (0, 0), "visits": (1, 0.7), "sales": (2, 0)}
STROKE = sr.Diagram("age -> drug -> pressure -> stroke; age -> stroke; advert -> drug")
STROKE_PLACES = {"advert": (0, 0), "drug": (1, 0), "pressure": (2, 0), "stroke": (3, 0), "age": (2, 0.7)}
ROW = {"X": (0, 0), "M": (1, 0), "Y": (2, 0)}


def reversing_negates(model):
    there, back = sr.rsv(model), sr.rsv(model, model.foreground, model.background)
    return [sympy.Eq(there[edge], -back[edge]) for edge in there.edges]


def pictures():
    yield "mediation", sr.rsv(sr.examples.load("mediation")), {}
    yield "shop", sr.Model(SHOP), {"positions": TRIANGLE}
    yield "shop-flow", sr.rsv(sr.Model(SHOP)), {"positions": TRIANGLE}
    yield "crowded-flow", sr.rsv(sr.Model(CROWDED)), {}
    yield "reversal", sr.prove_for_graphs(reversing_negates), {}
    path = STROKE.open_path("advert", "age", given="drug")
    yield "open-path", STROKE, {"positions": STROKE_PLACES, "highlight": path}
    yield "front-door", sr.Diagram("X -> M -> Y; X <-> Y"), {"positions": ROW}
    yield "instrument", sr.Diagram("Z -> X -> Y; X <-> Y"), {}
    yield "interaction", sr.rsv(sr.Model("X: 0 -> 1; M = a*X; Y = c*X + b*M + d*X*M")), {}
    yield "maximum", sr.rsv(sr.Model("X: 0 -> 1; M = X; Y = max(X, M)")), {}
    growth = "Y[t] = K[t]**0.3 for t in 0..3; K[t] = 0.9*K[t-1] + s*Y[t-1] for t in 1..3"
    yield "growth", sr.Model("s: 0.2 -> 0.3; K[0] = 1; " + growth), {}
    yield "fairness", sr.estimate(sr.examples.load("fairness"), tolerance=1e-4, seed=0), {}


if __name__ == "__main__":
    for name, subject, options in pictures():
        subject.plot(Path(__file__).with_name(f"{name}.svg"), **options)
