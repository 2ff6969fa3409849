"""Between a match list's own scale and the heights of its tree, where the strongest link is the lowest."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from parallel_eval.data.columns import Array

# Infinite heights stand for the cut below all links and for the root above them, so an infinite score stops here.
_LARGEST = np.finfo(np.float64).max


class Scale(NamedTuple):
    column: str
    is_distance: bool
    is_single: bool = False  # the values were 32-bit floats, among which 0.9 is a little less than 0.9

    def heights(self, values: Array) -> Array:
        heights: Array = np.clip(values, -_LARGEST, _LARGEST, dtype=np.float64)
        return heights if self.is_distance else np.negative(heights, out=heights)

    def height_of(self, threshold: float) -> float:
        with np.errstate(over="ignore"):
            return float(self.heights(np.array([threshold], np.float32 if self.is_single else np.float64))[0])

    def thresholds(self, heights: Array) -> Array:
        """NaN for the root, which no threshold reaches."""
        values = np.where(heights == np.inf, np.nan, heights if self.is_distance else -heights)
        return np.asarray(np.where(np.abs(values) == _LARGEST, np.copysign(np.inf, values), values) + 0.0)  # no -0.0

    def threshold_of(self, height: float) -> float:
        """With the fewest digits that give this height again."""
        threshold = self.thresholds(np.array([height]))[0]
        return float(str(np.float32(threshold))) if self.is_single else float(threshold)


def shown_threshold(threshold: float) -> str:
    """With all its digits, since a rounded one would be another cut."""
    return repr(threshold).removesuffix(".0")
