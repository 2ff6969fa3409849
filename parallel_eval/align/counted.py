"""What aligning and counting leave for one comparison, and the settings that they share."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from parallel_eval.codes import MISSING, TOO_SHORT, LabelRules
from parallel_eval.columns import Array
from parallel_eval.count import Census, PartialMatrix
from parallel_eval.job import Job
from parallel_eval.labels import CLASS_MARGIN_BYTES, LabelCodes
from parallel_eval.options import Options
from parallel_eval.plan import Comparison

EXAMPLES = 3


@dataclass
class Counted:
    comparison: Comparison
    partial: PartialMatrix
    clusters: LabelCodes
    classes: LabelCodes
    census: Census
    unclustered_examples: list[bytes] = field(default_factory=list)
    not_in_gold_examples: list[bytes] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Counting:
    job: Job
    options: Options
    weighted: bool
    needs_labels: bool

    def cluster_codes(self, rules: LabelRules | None) -> LabelCodes:
        return LabelCodes(self.job, rules, keep_text=True)

    def class_codes(self, rules: LabelRules | None) -> LabelCodes:
        keep_text = self.needs_labels or self.weighted
        return LabelCodes(self.job, rules, keep_text=keep_text, margin_bytes=CLASS_MARGIN_BYTES)

    def partial_matrix(self, expected_rows: int) -> PartialMatrix:
        return PartialMatrix(
            self.job,
            expected_rows,
            weighted=self.weighted,
            lone_rows=self.options.unclustered == "singletons",
            keep_classless=self.options.levels,
        )

    def drop_short(self, classes: Array, weights: Array | None) -> None:
        """--min-length takes objects out of the gold standard."""
        if self.options.min_length and weights is not None:
            np.putmask(classes, (weights < self.options.min_length) & (classes < MISSING), TOO_SHORT)
