"""The summary's sections on groups and means. They stay short, however many groups there are."""

from __future__ import annotations

import math
from collections.abc import Mapping

from parallel_eval.data.wording import plural, printable
from parallel_eval.results.findings import Findings
from parallel_eval.results.means import Mean
from parallel_eval.results.scores import Scores, title_of
from parallel_eval.results.sections import Section

_SHOWN = ("precision", "recall", "ari", "nmi")
_MOST_INDICES, _MOST_MEANS, _MOST_GROUP_TABLES = 4, 20, 4
_GROUPS_AT_EACH_END = 5
_LONGEST_NAME = 30
_SEGMENTATION_MEANS = ["matched_f1_50", "matched_accuracy_50", "segmentation_seg"]


def group_sections(findings: Findings) -> list[Section]:
    if not findings.means:
        return []
    are_chosen = findings.indices_are_named or findings.results[0].overlap
    names = list(findings.legend if are_chosen else _SHOWN)[:_MOST_INDICES]
    tables: list[tuple[Scores, list[Scores]]] = []
    for scores in findings.results:
        if scores.group is None:
            tables.append((scores, []))
        else:
            tables[-1][1].append(scores)
    tables = [(pooled, groups) for pooled, groups in tables if groups]
    sections = [_means(findings.means, names)]
    if "segmentation" in findings.means[0]:
        sections.insert(0, _means(findings.means, _SEGMENTATION_MEANS, of_segmentation=True))
    if len(tables) <= _MOST_GROUP_TABLES:
        sections += [_groups(pooled, groups, names, is_only=len(tables) == 1) for pooled, groups in tables]
    return sections


def _cells(indices: Mapping[str, float | None], names: list[str]) -> list[str]:
    return ["undefined" if indices[name] is None else f"{indices[name]:.6f}" for name in names]


def _means(means: list[Mean], names: list[str], *, of_segmentation: bool = False) -> Section:
    rows = [["Means", "over", *names]]
    for mean in means[:_MOST_MEANS]:
        title = printable(title_of(mean["name"], mean["gold"], mean["sample"]), _LONGEST_NAME)
        values = mean["segmentation"] if of_segmentation else mean["indices"] or mean["overlap"]
        rows.append([title, plural(mean["count"], mean["over"].removesuffix("s")), *_cells(values, names)])
        if any(name in mean["undefined"] for name in names):
            rows.append(["  left out as undefined", "", *(f"{mean['undefined'].get(name, 0):,}" for name in names)])
    if len(means) > _MOST_MEANS:
        rows.append([f"and {len(means) - _MOST_MEANS:,} more", "", *("" for _ in names)])
    return Section(rows, notes=False)


def _groups(pooled: Scores, groups: list[Scores], names: list[str], *, is_only: bool) -> Section:
    def row(scores: Scores) -> list[str]:
        counts = f"{scores.counts['objects']:,}", f"{scores.counts['unclustered']:,}"
        return [printable(scores.group or "", _LONGEST_NAME), *counts, *_cells(scores.indices, names)]

    title = f"By {pooled.by}" if is_only else f"By {pooled.by}: {pooled.title}"
    heads = [printable(title, _LONGEST_NAME + 2), "objects", "unclustered", *names]
    if len(groups) <= 2 * _GROUPS_AT_EACH_END + 1:
        return Section([heads, *map(row, groups)], notes=False)
    ranked_by = "ari" if "ari" in names else names[0]

    def rank(scores: Scores) -> float:
        value = scores.indices[ranked_by]
        return -math.inf if value is None else value

    ranked = sorted(groups, key=rank)
    gap = [f"... {len(groups) - 2 * _GROUPS_AT_EACH_END:,} more, by {ranked_by}", *("" for _ in heads[1:])]
    lowest, highest = ranked[:_GROUPS_AT_EACH_END], ranked[-_GROUPS_AT_EACH_END:]
    return Section([heads, *map(row, lowest), gap, *map(row, highest)], notes=False)
