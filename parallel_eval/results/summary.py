"""The summary for people: what it says, as sections. The report shows some of the same ones."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from parallel_eval.data.thresholds import shown_threshold
from parallel_eval.data.wording import percent, plural
from parallel_eval.results.findings import Findings
from parallel_eval.results.hierarchy import Hierarchy, Place
from parallel_eval.results.scores import Binning, Measures, Scores, title_of
from parallel_eval.results.sections import Section

if TYPE_CHECKING:
    from parallel_eval.results.tree_comparison import TreeComparison

ROLES = {
    "clustered": "clustering",
    "gold": "gold standard",
    "weights": "weights",
    "tree": "tree",
    "gold_tree": "gold tree",
    "matrix": "matrix",
}
_TREE_SCORES = {
    "dendrogram_purity": "purity of the smallest subtree that holds two objects of one class, on average",
    "pair_average_precision": "1 when pairs of one class all join before any other pair",
    "pair_auc": "chance that a pair of one class joins before another pair; 0.5 by chance",
    "f_score": "each class's best F1 with any subtree, averaged by class size",
}
_TREE_PAIR_SCORES = {
    "cophenetic_correlation": "Pearson's r of the heights at which pairs of leaves meet",
    "bakers_gamma": "the same for their ranks; both hang on the top few merges",
    "robinson_foulds": "branches that only one tree has, as rooted; 0 is best",
    "robinson_foulds_share": "their share of both trees' branches",
    "mean ari": "of the two cuts for k, over all k; 0 by chance",
    "mean fowlkes_mallows": "B_k, likewise; high by chance where k is small",
}
_BINNING_SCORES = {
    "precision_avg": "average purity of the bins",
    "recall_avg": "average completeness of the genomes",
    "f1_score": "harmonic mean of those two",
    "accuracy": "share of the gold standard that is in a bin of its genome",
}
_SEGMENTATION_SCORES = {
    "vi_split_bits": "how far gold objects are split; 0 is perfect",
    "vi_merge_bits": "how far segments merge gold objects; 0 is perfect",
    "adapted_rand_error": "1 − F1 over the pairs of voxels in gold objects; 0 is perfect",
    "cremi_score": "geometric mean of split + merge and that error; 0 is perfect",
    "seg": "mean IoU of a gold object with the segment that covers most of it",
}
_SEGMENTATION_COMPARED = ("vi_split_bits", "vi_merge_bits", "adapted_rand_error", "seg")
_PAIRS = {
    "ss": "same cluster, same class",
    "sd": "same cluster, different class",
    "ds": "different cluster, same class",
    "dd": "different cluster, different class",
}
_UNCLUSTERED_AS = {"singletons": "scored as singletons", "one-cluster": "scored as one cluster", "none": "scored"}
_COMPARED = ("precision", "recall", "f1", "ari", "ari_all", "nmi")


def summary_sections(findings: Findings) -> list[Section]:
    sections = _pooled_sections(replace(findings, results=findings.pooled))
    if findings.results and findings.results[0].error_bars:
        from parallel_eval.results.error_summary import error_bar_sections

        sections += error_bar_sections(findings)
    if findings.means:
        from parallel_eval.results.group_summary import group_sections  # only now: start-up is paid on every rank

        sections += group_sections(findings)
    return sections


def _pooled_sections(findings: Findings) -> list[Section]:
    inputs = [[ROLES[entry["role"]], f"{entry['name']}: {entry['description']}"] for entry in findings.inputs]
    sections = [Section([["Read", ""], *inputs])]
    sections += map(hierarchy_section, findings.hierarchies)
    if findings.tree_comparison:
        sections += tree_comparison_sections(findings.tree_comparison)
    if not findings.results:
        return sections
    if findings.results[0].segmentation:
        sections += segmentation_sections(findings.results)
    if len(findings.results) == 1:
        return sections + _single_result(findings) + sample_sections(findings.results)
    return [
        *sections,
        *comparison_sections(findings),
        *sample_sections(findings.results),
        _objects_of_each(findings.results),
    ]


def number(value: float | None) -> str:
    if value is None:
        return "undefined"
    return f"{value:,}" if isinstance(value, int) else f"{value:.6f}"


def _shown(values: Mapping[str, Any], key: str) -> str:
    """One entry of a block of scores. An index that the block lacks stays blank."""
    return number(values[key]) if key in values else ""


class ObjectNotes(NamedTuple):
    """A remark, perhaps empty, on each kind of object."""

    scored: str
    unclustered: str
    not_in_gold: str


def object_notes(scores: Scores) -> ObjectNotes:
    account, counts, largest = scores.account, scores.counts, scores.account.largest_cluster
    scored = [f"{plural(counts['clusters'], 'cluster')}, {plural(counts['classes'], 'class')}"]
    if scores.overlap and counts["objects"]:
        means = (scores.overlap["clusters_per_object"], scores.overlap["classes_per_object"])
        scored.append("on average {:.2f} and {:.2f} an object".format(*means))
    elif largest:
        share = f"{largest.size / counts['objects']:.1%}"
        if largest.label:
            scored.append(f"the largest cluster, {largest.label}, holds {share}")
        else:
            scored.append(f"the largest hold {share} each")
    for side, rows in (
        ("clustering", account.merged_rows["clustering"]),
        ("gold standard", account.merged_rows["gold"]),
    ):
        if rows:
            scored.append(f"{plural(rows, 'repeated row')} of the {side} counted once")
    unclustered = _one_sided("the clustering", account.missing_in_clustering, account.unclustered_examples)
    if counts["unclustered"] and account.unclustered_as in _UNCLUSTERED_AS:
        unclustered.insert(0, _UNCLUSTERED_AS[account.unclustered_as])
    not_in_gold = _one_sided("the gold standard", account.missing_in_gold, account.not_in_gold_examples)
    if counts["not_in_gold"] and scores.overlap and scores.overlap["universe"] == "union":
        not_in_gold.insert(0, "scored")
    return ObjectNotes("; ".join(scored), "; ".join(unclustered), "; ".join(not_in_gold))


def _one_sided(side: str, missing: dict[str, int], examples: list[str]) -> list[str]:
    remarks = []
    if missing:
        spellings = ", ".join(f"{count:,} {spelling}" for spelling, count in missing.items())
        remarks.append(f"no label in {side}: {spellings}")
    if examples:
        remarks.append(f"such as {', '.join(examples)}")
    return remarks


def _single_result(findings: Findings) -> list[Section]:
    (scores,) = findings.results
    notes = object_notes(scores)
    sides: list[Measures] = [scores, scores.weighted] if scores.weighted else [scores]
    heads = ["count", "weighted"] if scores.weighted else [""]
    not_in_gold = ["" if side.counts["not_in_gold"] is None else number(side.counts["not_in_gold"]) for side in sides]
    objects = [
        ["scored", *(number(side.counts["objects"]) for side in sides), notes.scored],
        ["unclustered", *(number(side.counts["unclustered"]) for side in sides), notes.unclustered],
        ["not in gold", *not_in_gold, notes.not_in_gold],
    ]
    indices = [
        [name, *(_shown(side.values, name) for side in sides), findings.legend[name].meaning]
        for name in findings.shown_indices()
    ]
    is_cut = findings.tree_comparison or "leaves" in (findings.hierarchy or {})
    sections = [
        Section([["Objects", *heads, ""], *objects]),
        Section([[f"Scores of the {scores.name}" if is_cut else "Scores", *heads, ""], *indices]),
    ]
    if not scores.overlap:
        pairs = [[name, *(_shown(side.pairs, name) for side in sides), meaning] for name, meaning in _PAIRS.items()]
        sections.append(Section([["Pairs", *heads, ""], *pairs]))
    if scores.binning:
        sections += binning_sections(scores.binning) + filter_sections([scores])
    return sections


def sample_sections(results: list[Scores]) -> list[Section]:
    """For each result from a sampled gold standard, the estimates with their standard errors."""
    sections = []
    for scores in results:
        if sampling := scores.account.sampling:
            drawn = "uniformly" if sampling["design"] == "uniform" else "by size"
            note = f"from {plural(sampling['classes'], 'class')} drawn {drawn}"
            if sampling["draws"]:
                note += f" in {plural(sampling['draws'], 'draw')}"
            errors = scores.strict["standard_errors"]
            title = f"Strict, {scores.title}" if len(results) > 1 else "Strict"
            rows = [
                [name, _shown(scores.strict, name), _shown(errors, name), ""]
                for name in scores.strict
                if name != "standard_errors"
            ]
            sections.append(Section([[title, "estimate", "standard error", note], *rows]))
    return sections


def segmentation_sections(results: list[Scores]) -> list[Section]:
    """One result in full, or several side by side."""
    blocks = [scores.segmentation for scores in results if scores.segmentation]
    background = blocks[0]["background"]
    if len(blocks) > 1:
        rows = [
            [scores.title, *(_shown(block, name) for name in _SEGMENTATION_COMPARED), number(block["matched"][0]["f1"])]
            for scores, block in zip(results, blocks, strict=True)
        ]
        return [Section([["Segmentation", *_SEGMENTATION_COMPARED, "f1 at 0.5"], *rows], notes=False)]
    rows = [[name, _shown(blocks[0], name), meaning] for name, meaning in _SEGMENTATION_SCORES.items()]
    _, *heads = blocks[0]["matched"][0]
    matched = [[f"{entry['iou']:.2f}", *(_shown(entry, key) for key in heads)] for entry in blocks[0]["matched"]]
    note = "no background" if background is None else f"the background, {background}, is no object"
    return [Section([["Segmentation", "", note], *rows]), Section([["Matched at IoU", *heads], *matched], notes=False)]


def binning_sections(binning: Binning) -> list[Section]:
    averages = [
        [name, _shown(binning, f"{name}_seq"), _shown(binning, f"{name}_bp"), meaning]
        for name, meaning in _BINNING_SCORES.items()
    ]
    recovered: dict[float, list[str]] = {}
    for entry in binning["recovered"]:
        row = recovered.setdefault(entry["contamination"], [f"< {percent(entry['contamination'])}% contamination"])
        row.append(number(entry["bins"]))
    heads = dict.fromkeys(f"> {percent(entry['completeness'])}% complete" for entry in binning["recovered"])
    return [
        Section([["Binning, as in AMBER", "count (seq)", "weight (bp)", ""], *averages]),
        Section([["Recovered genomes", *heads], *recovered.values()], notes=False),
    ]


def filter_sections(results: list[Scores]) -> list[Section]:
    """What --filter and --remove-genomes took out, where they were given."""
    rows = []
    for scores in results:
        filters, remarks = scores.account.binning_filters, []
        if filters and filters["filter"]:
            bins = plural(filters["small_bins"], "bin")
            remarks.append(f"from purity and recovered: {bins} in the smallest {filters['filter']:g}%")
        if filters and filters["remove_genomes"]:
            genomes, bins = plural(filters["removed_genomes"], "genome"), plural(filters["removed_bins"], "bin")
            kind = f" ({filters['keyword']})" if filters["keyword"] else ""
            remarks.append(f"{genomes} of {filters['remove_genomes']}{kind}, with {bins}")
        rows += [["" if at else scores.title, remark] for at, remark in enumerate(remarks)]
    return [Section([["Left out of binning", ""], *rows])] if rows else []


def comparison_sections(findings: Findings) -> list[Section]:
    """Several results side by side: by count, and then by weight where there are weights."""
    names = findings.shown_indices()
    if not findings.indices_are_named and not findings.results[0].overlap:
        names = [name for name in names if name in _COMPARED]

    def row(scores: Scores, measures: Measures, counts: list[str], indices: list[str]) -> list[str]:
        shown_counts = [_shown(measures.counts, key) for key in counts]
        return [scores.title, *shown_counts, *(_shown(measures.values, name) for name in indices)]

    counts = ["objects", "unclustered", "not_in_gold", "clusters"]
    rows = [row(scores, scores, counts, names) for scores in findings.results]
    sections = [Section([["Scores", *counts, *names], *rows], notes=False)]
    weighted, binning = findings.results[0].weighted, findings.results[0].binning
    if weighted and binning:
        counts.remove("not_in_gold")
        names = [name for name in names if name in weighted.indices]
        rows = [
            [*row(scores, scores.weighted, counts, names), number(scores.binning["recovered"][-1]["bins"])]
            for scores in findings.results
            if scores.weighted and scores.binning
        ]
        sections.append(Section([["Weighted", *counts, *names, _strictest_head(binning)], *rows], notes=False))
    return sections + filter_sections(findings.results)


def _strictest_head(binning: Binning) -> str:
    strictest = binning["recovered"][-1]
    return f"recovered {percent(strictest['completeness'])}/{percent(strictest['contamination'])}"


def _objects_of_each(results: list[Scores]) -> Section:
    rows = [["Objects", ""]]
    for scores in results:
        notes = object_notes(scores)
        rows.append([scores.title, notes.scored])
        if notes.unclustered:
            rows.append(["", f"unclustered: {notes.unclustered}"])
        if notes.not_in_gold:
            rows.append(["", f"not in gold: {notes.not_in_gold}"])
    return Section(rows)


def _place(cut: Place) -> str:
    clusters, height, threshold = plural(cut["clusters"], "cluster"), cut.get("height"), cut.get("threshold")
    if threshold is not None:
        return f"{clusters} at threshold {shown_threshold(threshold)}"
    return clusters if height is None else f"{clusters} at height {height:g}"


def tree_comparison_sections(scores: TreeComparison) -> list[Section]:
    leaves = [["in both trees", number(scores["leaves"]), ""]]
    for side, pruned, inversions in (
        ("tree", scores["only_in_tree"], scores["inversions"]),
        ("gold tree", scores["only_in_gold_tree"], scores["gold_inversions"]),
    ):
        if pruned:
            leaves.append([f"only in the {side}", number(pruned), "pruned"])
        if inversions:
            leaves.append([f"inversions in the {side}", number(inversions), "raised to the highest merge below"])
    values = {**scores, **{f"mean {name}": mean for name, mean in scores["mean"].items()}}
    rows = [[name, _shown(values, name), meaning] for name, meaning in _TREE_PAIR_SCORES.items()]
    if scores["cophenetic_correlation"] is None:
        rows[0][-1] = "a tree is a forest, or joins all pairs at one height"
    return [Section([["Leaves", "", ""], *leaves]), Section([["Tree against tree", "", ""], *rows])]


def hierarchy_section(hierarchy: Hierarchy) -> Section:
    facts = [f"{plural(hierarchy['objects'], 'labelled object')}, {plural(hierarchy['levels'], 'level')}"]
    if "leaves" in hierarchy:
        facts.append(f"{hierarchy['objects'] / hierarchy['leaves']:.1%} of the leaves are labelled")
        if hierarchy["inversions"]:
            facts.append(plural(hierarchy["inversions"], "inversion"))
    best, strict_best = hierarchy["best_cut"], hierarchy["strict_best_cut"]
    closeness = "with pairs weighted by the share of cuts that keep them together"
    return Section(
        [
            [title_of("Hierarchy", hierarchy.get("gold")), "", "; ".join(facts)],
            *([name, _shown(hierarchy, name), meaning] for name, meaning in _TREE_SCORES.items()),
            ["best cut's ari", number(best["ari"]), f"{_place(best)}; the gold labels chose it"],
            ["best strict pair_f1", number(strict_best["pair_f1"]), f"{_place(strict_best)}; every object counts"],
            ["mean ari", number(hierarchy["mean"]["ari"]), "over the cuts; even a perfect tree scores well under 1"],
            ["closeness ari", number(hierarchy["closeness"]["ari"]), closeness],
        ]
    )
