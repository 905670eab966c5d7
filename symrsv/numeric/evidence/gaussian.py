"""Observations that are linear in normal noise, which are conditioned on in closed form."""

from dataclasses import dataclass

import numpy as np

from symrsv.numeric.evidence.gaps import Gaps
from symrsv.numeric.evidence.inversion import LEVER
from symrsv.numeric.noise import Array, Scores


@dataclass(frozen=True)
class Gaussian:
    """Standard normal scores, given linear equations in them."""

    slots: list[int]
    mean: Array
    known: Array
    """Orthonormal rows that span the directions that the equations fix."""

    @classmethod
    def given(cls, gaps: Gaps, nodes: list[str]) -> "Gaussian":
        slots = sorted(frozenset().union(*(gaps.slots[node] for node in nodes)))
        points = np.hstack([np.zeros((len(slots), 1)), LEVER * np.eye(len(slots))])
        values = gaps.system(nodes).evaluate(dict(zip(slots, points, strict=True)))
        table = np.array([np.broadcast_to(values[node][0], len(slots) + 1) for node in nodes])
        if np.isfinite(table).all():
            offsets, slopes = table[:, 0], (table[:, 1:] - table[:, :1]) / LEVER
            norms = np.linalg.norm(slopes, axis=1)
            norms[norms == 0] = 1
            left, strengths, right = np.linalg.svd(slopes / norms[:, None], full_matrices=False)
            rank = np.count_nonzero(strengths > 1e-11)
            mean = np.zeros(len(slots))
            for _ in range(2):  # The second round recovers the last digits.
                mean -= right[:rank].T @ (
                    left[:, :rank].T @ ((slopes @ mean + offsets) / norms) / strengths[:rank]
                )
            sizes = (
                np.abs(slopes) @ np.abs(mean)
                + [gaps.size(node) for node in nodes]
                + norms * slopes.any(axis=1)
            )
            if (np.abs(slopes @ mean + offsets) <= 1e-11 * sizes).all():
                return cls(slots, mean, right[:rank])
        raise gaps.impossible(nodes)

    def imposed(self, scores: Scores) -> Scores:
        """Independent normal scores of the slots, moved to where the equations hold."""
        prior = np.array([scores[slot] for slot in self.slots])
        # einsum, unlike a threaded matrix product, gives the same digits in every process.
        fixed = np.einsum("ks,k...->s...", self.known, np.einsum("ks,s...->k...", self.known, prior))
        return {
            slot: mean + free for slot, mean, free in zip(self.slots, self.mean, prior - fixed, strict=True)
        }
