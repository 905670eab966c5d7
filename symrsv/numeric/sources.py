"""Where noise comes from: its own distribution, or that distribution given an individual's evidence."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np

from symrsv.core.inputs import suggestion
from symrsv.core.symbols import name_of
from symrsv.core.terms import Call, Label, Parameter
from symrsv.errors import ModelError
from symrsv.model.question import Question
from symrsv.numeric.compiler import Inputs
from symrsv.numeric.noise import Array, Noise

Functions = Mapping[str, Callable[..., Array]]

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

    def draw(self, rng: np.random.Generator, slots: list[int], shape: tuple[int, int]) -> Noise:
        scores = {slot: rng.standard_normal(shape) for slot in slots if slot not in self._informed}
        free = set(slots) - self.fixed.keys()
        for block in self.blocks:
            if free.intersection(block.slots):
                drawn = block.draw(rng, shape[0] * shape[1])
                scores |= {slot: score.reshape(shape) for slot, score in drawn.items()}
        return Noise(scores | self.fixed, shape)


def read_functions(question: Question, functions: Functions | None) -> dict[str, Callable[..., Array]]:
    """The callables that the problem needs, after checking that every name in it has a value."""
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
