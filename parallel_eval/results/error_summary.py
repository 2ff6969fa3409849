"""The summary's sections on error bars, with the verdict on each pair of results."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from parallel_eval.data.wording import printable
from parallel_eval.results.comparisons import Contrast, Difference
from parallel_eval.results.findings import Findings
from parallel_eval.results.scores import Scores, title_of
from parallel_eval.results.sections import Section

_LEADING = ("ari_all", "ari", "f1")  # the first of these that was computed stands for a result
_LEADING_BINNING_SCORE = "f1_score_bp"
_MOST_DETAILED_PAIRS, _MOST_ROWS = 3, 45
_LONGEST_NAME = 28
_BAR_HEADS = ["standard error", "95% interval"]
NO_VERDICT = "the data cannot tell"


class _Score(NamedTuple):
    """Where a score stands in a result."""

    block: str
    name: str

    @property
    def title(self) -> str:
        return f"strict {self.name}" if self.block == "strict" else self.name

    def bar_in(self, scores: Scores) -> Difference:
        """In the same form as a difference."""
        entry = scores.to_dict()
        block = entry if self.block == "indices" else entry[self.block]
        return Difference(
            value=entry[self.block][self.name],
            standard_error=block["standard_errors"][self.name],
            interval=block["intervals"][self.name],
        )

    def difference_in(self, contrast: Mapping[str, Any]) -> Difference:
        block = contrast if self.block == "indices" else contrast[self.block]
        difference: Difference = block["differences"][self.name]
        return difference


def error_bar_sections(findings: Findings) -> list[Section]:
    results = findings.pooled
    leading, shown = _leading_scores(results), _shown_scores(findings)
    if len(results) == 1:
        bars = results[0].error_bars
        assert bars is not None
        rows = [[score.title, *_cells(score.bar_in(results[0]))] for score in shown]
        return [Section([[f"Error bars, over {bars['units']:,} {bars['unit']}", "value", *_BAR_HEADS], *rows], False)]
    sections = [_of_each(results, score) for score in leading]
    if len(findings.comparisons) <= _MOST_DETAILED_PAIRS:
        return sections + [_in_detail(contrast, shown, findings) for contrast in findings.comparisons]
    return sections + [_of_each_pair(score, findings) for score in leading]


def ahead(difference: Difference, *, lower_is_better: bool) -> int | None:
    """0 if the first result is better, 1 if the second is, and None if the interval leaves it open."""
    low, high = difference["interval"] or (0, 0)
    value = difference["value"] or 0
    # By object, the interval is centred less a bias, and so may lie on the other side of 0.
    if low > 0 and value > 0:
        return int(lower_is_better)
    if high < 0 and value < 0:
        return int(not lower_is_better)
    return None


def _leading_scores(results: list[Scores]) -> list[_Score]:
    errors = results[0].standard_errors or {}
    name = next(name for name in (*_LEADING, *errors) if name in errors)
    return [_Score("indices", name), *(score for score in _of_binning(results) if score.name == _LEADING_BINNING_SCORE)]


def _of_binning(results: list[Scores]) -> Iterator[_Score]:
    if all(scores.binning for scores in results) and results[0].binning:
        errors = results[0].binning.get("standard_errors", {})
        yield from (_Score("binning", name) for name, error in errors.items() if error is not None)


def _shown_scores(findings: Findings) -> list[_Score]:
    results = findings.pooled
    shown = [_Score("indices", name) for name in findings.shown_indices() if name in (results[0].standard_errors or {})]
    is_partial = any(scores.counts["unclustered"] or scores.counts["not_in_gold"] for scores in results)
    if is_partial and "intervals" in results[0].strict:
        shown += [_Score("strict", name) for name in ("pair_precision", "pair_recall", "pair_f1")]
    return [*shown, *_of_binning(results)]


def _cells(bar: Difference) -> list[str]:
    value, error, interval = bar["value"], bar["standard_error"], bar["interval"]
    return [
        "undefined" if value is None else f"{value:.6f}",
        "undefined" if error is None else f"{error:.6f}",
        "undefined" if interval is None else f"{interval[0]:.6f} to {interval[1]:9.6f}",
    ]


def _short(name: str) -> str:
    """Paths tend to differ at their ends."""
    return printable(name if len(name) <= _LONGEST_NAME else "..." + name[3 - _LONGEST_NAME :])


def _at_most(rows: list[list[str]]) -> list[list[str]]:
    if len(rows) <= _MOST_ROWS:
        return rows
    return [*rows[:_MOST_ROWS], [f"and {len(rows) - _MOST_ROWS:,} more", *("" for _ in rows[0][1:])]]


def _of_each(results: list[Scores], score: _Score) -> Section:
    bars = results[0].error_bars
    assert bars is not None
    rows = [[_short(scores.title), *_cells(score.bar_in(scores))] for scores in results]
    return Section([[f"Error bars, by {bars['unit']}", score.title, *_BAR_HEADS], *_at_most(rows)], notes=False)


def _verdict(contrast: Contrast, score: _Score, findings: Findings, names: tuple[str, str]) -> str:
    note = findings.legend.get(score.name)
    winner = ahead(score.difference_in(contrast), lower_is_better=bool(note and note.lower_is_better))
    return NO_VERDICT if winner is None else f"{names[winner]} is ahead"


def _in_detail(contrast: Contrast, scores: list[_Score], findings: Findings) -> Section:
    names = _short(contrast["first"]), _short(contrast["second"])
    if names[0] == names[1]:
        names = "the first", "the second"
    rows = [["", "difference", "95% interval", ""]]
    for score in scores:
        value, _, interval = _cells(score.difference_in(contrast))
        rows.append([score.title, value, interval, _verdict(contrast, score, findings, names)])
    return Section(rows, heading=title_of(f"{names[0]} less {names[1]}", contrast["gold"], contrast["sample"]))


def _of_each_pair(score: _Score, findings: Findings) -> Section:
    rows = []
    for contrast in findings.comparisons:
        first = _short(title_of(contrast["first"], contrast["gold"], contrast["sample"]))
        value, *_ = _cells(score.difference_in(contrast))
        verdict = _verdict(contrast, score, findings, ("the first", "the second"))
        rows.append([f"{first} less {_short(contrast['second'])}", value, verdict])
    return Section([["Differences", score.title, ""], *_at_most(rows)])
