"""Where noise comes from: its own distribution, or that distribution given an individual's evidence."""

from collections.abc import Iterable, Mapping

import numpy as np

from symrsv.core.inputs import suggestion
from symrsv.core.names import name_of
from symrsv.core.terms import Call, Label, Parameter
from symrsv.errors import ModelError
from symrsv.model.question import Question
from symrsv.numeric.inputs import Functions, Inputs
from symrsv.numeric.noise import RATIO, Noise, Scores
from symrsv.numeric.sampling.tilt import Tilt

_DRAW_STEPS = 0.02


class NoiseSource:
    """Draws a problem's noise, and holds the other inputs of its equations."""

    def __init__(self, inputs: Inputs, question: Question, rng: np.random.Generator) -> None:
        self.inputs = inputs
        self.blocks = []
        if evidence := question.problem.evidence:
            from symrsv.numeric.evidence.abduction import posterior_blocks

            self.blocks = posterior_blocks(evidence, inputs, rng)
        self.fixed = {slot: score for block in self.blocks for slot, score in block.fixed.items()}
        """The scores that the evidence determines."""
        self._informed = {slot for block in self.blocks for slot in block.slots}

    def is_prior(self, slots: Iterable[int]) -> bool:
        """Whether the evidence says nothing of these slots."""
        return self._informed.isdisjoint(slots)

    def steps(self, slots: list[int]) -> float:
        """The work of one draw."""
        free = set(slots) - self.fixed.keys()
        return _DRAW_STEPS * len(free) + sum(block.steps for block in self.blocks if free & set(block.slots))

    def draw(
        self, rng: np.random.Generator, slots: list[int], shape: tuple[int, int], tilt: Tilt | None = None
    ) -> Noise:
        """Batches of noise. Under a ``tilt``, the first draw of each batch is its anchor."""
        plain = self.plain_slots(slots)
        table = rng.standard_normal((len(plain), *shape))
        scores = dict(zip(plain, table, strict=True))
        if tilt:
            scores[RATIO] = np.exp(tilt.redraw(rng, plain, table.reshape(len(plain), -1))).reshape(shape)
            table[..., 0], scores[RATIO][:, 0] = tilt.anchor[:, None], 1
        return Noise(self.completed(scores) | self.by_rejection(rng, slots, shape), shape)

    def plain_slots(self, slots: list[int]) -> list[int]:
        """The slots whose independent normal scores give these, as far as no draws are rejected for them."""
        free = set(slots) - self.fixed.keys()
        linear = [block for block in self.blocks if block.is_linear and free.intersection(block.slots)]
        prior = [slot for slot in slots if slot not in self._informed]
        return prior + [slot for block in linear for slot in block.slots]

    def completed(self, scores: Scores) -> Scores:
        """Scores of the `plain_slots`, given the evidence."""
        for block in self.blocks:
            if block.gaussian and block.is_linear and block.slots[0] in scores:
                scores = scores | block.gaussian.imposed(scores)
        return scores | self.fixed

    def by_rejection(self, rng: np.random.Generator, slots: list[int], shape: tuple[int, int]) -> Scores:
        """Draws of the other slots."""
        free = set(slots) - self.fixed.keys()
        scores: Scores = {}
        for block in self.blocks:
            if not block.is_linear and free.intersection(block.slots):
                drawn = block.draw(rng, shape[0] * shape[1])
                scores |= {slot: drawn[slot].reshape(shape) for slot in drawn if slot not in self.fixed}
        return scores


def read_functions(
    question: Question, functions: Functions | None, fitted: Functions | None = None
) -> Functions:
    """The callables that the problem needs, after checking that every name in it has a value.

    The user's ``functions`` take the place of ``fitted`` ones with the same names.
    """
    if functions is not None and not isinstance(functions, Mapping):
        raise ModelError(
            f"functions must map names to callables, as in {{'f': numpy.tanh}}, not {functions!r}."
        )
    given = {name_of(getattr(key, "name", key)): function for key, function in (functions or {}).items()}
    for name, function in given.items():
        if name not in question.functions:
            raise ModelError(
                f"The model has no function {name}.{suggestion(name, question.functions)} "
                f"Declare one with the line `function {name}`."
            )
        if not callable(function):
            raise ModelError(f"The function {name} must be callable. For a fitted model, wrap its predict.")
    given = {**(fitted or {}), **given}
    parts = list(question.problem.subterms())
    if free := list(dict.fromkeys(part.name for part in parts if isinstance(part, Parameter))):
        raise ModelError(
            f"An estimate needs a number for {', '.join(free)}. Give params={{{free[0]!r}: ...}} "
            f"(--set {free[0]}=... on the command line), or use `rsv` for a formula."
        )
    called = list(dict.fromkeys(part.function for part in parts if isinstance(part, Call)))
    if missing := [name for name in called if name not in given]:
        raise ModelError(
            f"An estimate needs a callable for {', '.join(missing)}. Give functions={{{missing[0]!r}: ...}}, "
            "or use `rsv` for a formula."
        )
    return {name: given[name] for name in called}


def noise_source(question: Question, functions: Functions, rng: np.random.Generator) -> NoiseSource:
    inputs = Inputs(functions, question.problem.population)
    # Every category gets its number now, so that all processes agree on them.
    for part in question.problem.subterms():
        if isinstance(part, Label):
            inputs.number(part)
    return NoiseSource(inputs, question, rng)
