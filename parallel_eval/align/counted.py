"""What aligning and counting leave for one comparison, and the settings that they share."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from parallel_eval.align.labels import LabelCodes
from parallel_eval.count.partial import Census, PartialMatrix
from parallel_eval.data.codes import MISSING, TOO_SHORT, LabelRules
from parallel_eval.data.columns import Array
from parallel_eval.plan.model import Comparison
from parallel_eval.request.options import Options
from parallel_eval.runtime.job import Job

EXAMPLES = 3
# For tables, saved matrices, the report and binning scores, the master holds each label's text and best match.
_MARGIN_BYTES = 64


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
        return LabelCodes(self.job, rules, keep_text=True, master_bytes=self._master_bytes)

    def class_codes(self, rules: LabelRules | None) -> LabelCodes:
        return LabelCodes(self.job, rules, keep_text=self._master_bytes > 0, master_bytes=self._master_bytes)

    @property
    def _master_bytes(self) -> int:
        return _MARGIN_BYTES * (self.needs_labels or self.weighted)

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
