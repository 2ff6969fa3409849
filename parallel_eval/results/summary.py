"""The summary for people. It is built as titled tables, which print aligned in a terminal or as HTML in a notebook."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from parallel_eval.data.wording import plural
from parallel_eval.results.result import Result, Scores
from parallel_eval.score.indices import INDICES

ROLES = {"clustered": "clustering", "gold": "gold standard", "weights": "weights", "tree": "tree", "matrix": "matrix"}
_TREE_SCORES = {
    "dendrogram_purity": "purity of the smallest subtree that holds two objects of one class, on average",
    "pair_average_precision": "1 when pairs of one class all join before any other pair",
    "pair_auc": "chance that a pair of one class joins before another pair; 0.5 by chance",
    "f_score": "each class's best F1 with any subtree, averaged by class size",
}
_BINNING_SCORES = {
    "precision_avg": "average purity of the bins",
    "recall_avg": "average completeness of the genomes",
    "f1_score": "harmonic mean of those two",
    "accuracy": "share of the gold standard that is in a bin of its genome",
}
_PAIRS = {"ss": "same cluster, same class", "sd": "same cluster, different class"}
_PAIRS |= {"ds": "different cluster, same class", "dd": "different cluster, different class"}
_UNCLUSTERED_AS = {"drop": "", "singletons": "scored as singletons", "one-cluster": "scored as one cluster"}
_COMPARED = ("precision", "recall", "f1", "ari", "ari_all", "nmi")


class Section(NamedTuple):
    """The first row holds the title and the column heads. With `notes`, the last column is prose."""

    rows: list[list[str]]
    notes: bool = True


def number(value: float | None) -> str:
    if value is None:
        return "undefined"
    return f"{value:,}" if isinstance(value, int) else f"{value:.6f}"


def shown_indices(result: Result) -> list[str]:
    """Those that were asked for; by default the headline ones."""
    names = list(result.results[0].indices)
    if result.run.get("options", {}).get("indices"):
        return names
    any_unclustered = any(scores.counts["unclustered"] for scores in result.results)
    return [name for name in names if INDICES[name].headline and (any_unclustered or name != "ari_all")]


def _inputs(result: Result) -> Section:
    rows = [[ROLES[entry["role"]], f"{entry['name']}: {entry['description']}"] for entry in result.inputs]
    return Section([["Read", ""], *rows])


def _spellings(missing: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {spelling}" for spelling, count in missing.items())


def _notes(*parts: str) -> str:
    return "; ".join(filter(None, parts))


def object_notes(scores: Scores) -> tuple[str, str, str]:
    """On the scored objects, the unclustered ones and those that are not in the gold standard."""
    account, counts, largest = scores.account, scores.counts, scores.account.largest_cluster
    biggest = ""
    if largest:
        share = f"{largest.size / counts['objects']:.1%}"
        biggest = (
            f"the largest cluster, {largest.label}, holds {share}"
            if largest.label
            else f"the largest hold {share} each"
        )
    missing, examples = account.missing_in_clustering, account.unclustered_examples
    gold_missing, gold_examples = account.missing_in_gold, account.not_in_gold_examples
    return (
        _notes(f"{plural(counts['clusters'], 'cluster')}, {plural(counts['classes'], 'class')}", biggest),
        _notes(
            _UNCLUSTERED_AS[account.unclustered_as] * bool(counts["unclustered"]),
            f"no label in the clustering: {_spellings(missing)}" * bool(missing),
            f"such as {', '.join(examples)}" * bool(examples),
        ),
        _notes(
            f"no label in the gold standard: {_spellings(gold_missing)}" * bool(gold_missing),
            f"such as {', '.join(gold_examples)}" * bool(gold_examples),
        ),
    )


def _single(result: Result) -> list[Section]:
    scores = result.results[0]
    sides = [scores, *filter(None, [scores.weighted])]
    heads = ["count", "weighted"] if scores.weighted else [""]
    kinds = {"objects": "scored", "unclustered": "unclustered", "not_in_gold": "not in gold"}
    objects = [
        [label, *("" if (count := dict(side.counts)[key]) is None else f"{count:,}" for side in sides), note]
        for (key, label), note in zip(kinds.items(), object_notes(scores), strict=True)
    ]
    indices = [
        [name, *(number(side.indices[name]) if name in side.indices else "" for side in sides), INDICES[name].meaning]
        for name in shown_indices(result)
    ]
    pairs = [[name, *(f"{dict(side.pairs)[name]:,}" for side in sides), meaning] for name, meaning in _PAIRS.items()]
    of = f" of the {scores.name}" if result.hierarchy and "cut" in scores.name else ""
    sections = [
        Section([[title, *heads, ""], *rows])
        for title, rows in (("Objects", objects), (f"Scores{of}", indices), ("Pairs", pairs))
    ]
    return sections + (binning_sections(scores.binning) if scores.binning else [])


def binning_sections(binning: dict[str, Any]) -> list[Section]:
    averages = [
        [name, number(binning[f"{name}_seq"]), number(binning[f"{name}_bp"]), meaning]
        for name, meaning in _BINNING_SCORES.items()
    ]
    rows: dict[float, list[str]] = {}
    for entry in binning["recovered"]:
        rows.setdefault(entry["contamination"], [f"< {entry['contamination']:.0%} contamination"]).append(
            f"{entry['bins']:,}"
        )
    heads = dict.fromkeys(f"> {entry['completeness']:.0%} complete" for entry in binning["recovered"])
    return [
        Section([["Binning, as in AMBER", "count (seq)", "weight (bp)", ""], *averages]),
        Section([["Recovered genomes", *heads], *rows.values()], notes=False),
    ]


def comparison(result: Result, *, weighted: bool = False) -> Section:
    names = shown_indices(result)
    if not result.run.get("options", {}).get("indices"):
        names = [name for name in names if name in _COMPARED]
    names = [name for name in names if INDICES[name].for_weights or not weighted]
    counts = ["objects", "unclustered", *["not_in_gold"] * (not weighted), "clusters"]
    rows = [["Weighted" if weighted else "Scores", *counts, *names, *["recovered 90/5"] * weighted]]
    for scores in result.results:
        side = scores.weighted if weighted and scores.weighted else scores
        row = [
            scores.title,
            *(f"{dict(side.counts)[key]:,}" for key in counts),
            *(number(side.indices[name]) for name in names),
        ]
        rows.append(row + ([f"{scores.binning['recovered'][-1]['bins']:,}"] if weighted and scores.binning else []))
    return Section(rows, notes=False)


def _several(result: Result) -> list[Section]:
    sections = [comparison(result), *[comparison(result, weighted=True)] * bool(result.results[0].weighted)]
    rows = []
    for scores in result.results:
        scored, unclustered, not_in_gold = object_notes(scores)
        notes = [scored, unclustered and f"unclustered: {unclustered}", not_in_gold and f"not in gold: {not_in_gold}"]
        rows += [[title, note] for title, note in zip([scores.title, "", ""], filter(None, notes), strict=False)]
    return [*sections, Section([["Objects", ""], *rows])]


def hierarchy_section(hierarchy: dict[str, Any]) -> Section:
    best = hierarchy["best_cut"]
    facts = f"{plural(hierarchy['objects'], 'labelled object')}, {plural(hierarchy['levels'], 'level')}"
    if "leaves" in hierarchy:
        facts += f"; {hierarchy['objects'] / hierarchy['leaves']:.1%} of the leaves are labelled"
        facts += f"; {plural(hierarchy['inversions'], 'inversion')}" * bool(hierarchy["inversions"])
    height = "" if best["height"] is None else f" at height {best['height']:g}"
    return Section(
        [
            ["Hierarchy", "", facts],
            *([name, number(hierarchy[name]), meaning] for name, meaning in _TREE_SCORES.items()),
            [
                "best cut's ari",
                number(best["ari"]),
                f"{plural(best['clusters'], 'cluster')}{height}; an upper bound: the gold labels chose it",
            ],
            ["mean ari", number(hierarchy["mean"]["ari"]), "over the cuts; even a perfect tree scores well under 1"],
            [
                "closeness ari",
                number(hierarchy["closeness"]["ari"]),
                "with pairs weighted by the share of cuts that keep them together",
            ],
        ]
    )


def sections(result: Result) -> list[Section]:
    return [
        *[_inputs(result)] * bool(result.inputs),
        *([hierarchy_section(result.hierarchy)] if result.hierarchy else []),
        *(_single(result) if len(result.results) == 1 else _several(result)),
    ]


def aligned(section: Section) -> str:
    rows = [section.rows[0], *([f"  {row[0]}", *row[1:]] for row in section.rows[1:])]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]

    def cell(text: str, at: int) -> str:
        return (
            text.ljust(widths[at]) if at == 0 or (section.notes and at == len(widths) - 1) else text.rjust(widths[at])
        )

    return "\n".join("  ".join(cell(text, at) for at, text in enumerate(row)).rstrip() for row in rows)


def summary(result: Result, *, with_warnings: bool = True) -> str:
    warnings = [f"Warning: {warning}" for warning in result.warnings] * with_warnings
    return "\n\n".join([*map(aligned, sections(result)), *warnings])


def summary_html(result: Result) -> str:
    import html

    def row(cells: Sequence[str], tag: str, notes: bool) -> str:
        sides = ["left" if at == 0 or (notes and at == len(cells) - 1) else "right" for at in range(len(cells))]
        return "".join(
            f'<{tag} style="text-align:{side}">{html.escape(cell)}</{tag}>'
            for cell, side in zip(cells, sides, strict=True)
        )

    tables = [
        "".join(f"<tr>{row(cells, 'td' if at else 'th', section.notes)}</tr>" for at, cells in enumerate(section.rows))
        for section in sections(result)
    ]
    warnings = [f"<p>Warning: {html.escape(warning)}</p>" for warning in result.warnings]
    # The class keeps a notebook from reading a label's dollar signs as mathematics.
    opening = '<div class="tex2jax_ignore mathjax_ignore">'
    return "".join([opening, *(f"<table>{table}</table>" for table in tables), *warnings, "</div>"])
