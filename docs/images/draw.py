"""Draws the manual's pictures. Run it as ``python docs/images/draw.py``."""

from pathlib import Path

import sympy

import symrsv as sr

SHOP = "campaign: 0 -> 1; visits = 100 + 60*campaign; sales = visits*(2 + campaign)"
CROWDED = SHOP + " - 10*queue; queue = visits/20"
TRIANGLE = {"campaign": (0, 0), "visits": (1, 0.7), "sales": (2, 0)}


def reversing_negates(model):
    there, back = sr.rsv(model), sr.rsv(model, model.foreground, model.background)
    return [sympy.Eq(there[edge], -back[edge]) for edge in there.edges]


def pictures():
    yield "mediation", sr.rsv(sr.examples.load("mediation")), {}
    yield "shop", sr.Model(SHOP), {"positions": TRIANGLE}
    yield "shop-flow", sr.rsv(sr.Model(SHOP)), {"positions": TRIANGLE}
    yield "crowded-flow", sr.rsv(sr.Model(CROWDED)), {}
    yield "reversal", sr.prove_for_graphs(reversing_negates), {}


if __name__ == "__main__":
    for name, subject, options in pictures():
        subject.plot(Path(__file__).with_name(f"{name}.svg"), **options)
