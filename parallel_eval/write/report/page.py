"""The report: one HTML page with nothing to fetch."""

from __future__ import annotations

import json
from importlib.resources import files
from typing import NamedTuple

import jinja2

from parallel_eval.data.wording import plural, shown_size
from parallel_eval.results import summary
from parallel_eval.results.hierarchy import Hierarchy
from parallel_eval.results.result import Result
from parallel_eval.results.scores import Overview, Scores
from parallel_eval.results.sections import Section
from parallel_eval.version import VERSION
from parallel_eval.write.report import figures

# These keep the page small with thousands of samples.
_MOST_PLOTTED_RESULTS, _MOST_LISTED_RESULTS, _MOST_OPTION_CHARACTERS = 40, 1000, 20_000
_MOST_NAMES_IN_TITLE = 3
_PLOTTED_INDICES = ("precision", "recall", "ari", "ari_all", "nmi", "average_f1", "onmi", "onmi_lfk", "omega")


def as_page(result: Result) -> str:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"number": summary.number, "size": shown_size, "plural": plural}
    template = environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))
    hierarchy, plotted = result.hierarchy, result.results[:_MOST_PLOTTED_RESULTS]
    trees = result.tree_comparison
    segmented = [scores for scores in result.pooled[:_MOST_LISTED_RESULTS] if scores.segmentation]
    compared = [name for name in _PLOTTED_INDICES if name in result.shown_indices()]
    comparisons = summary.comparison_sections(result) if len(result.results) > 1 else []
    with figures.drawing():
        return template.render(
            result=result,
            title=_title(result),
            version=VERSION,
            roles=summary.ROLES,
            indices=result.legend,
            headline=result.shown_indices(),
            hierarchy=summary.hierarchy_section(hierarchy) if hierarchy else None,
            curve=_curve(result.curve_outline or {}, hierarchy) if hierarchy else None,
            has_thresholds=hierarchy and "threshold" in hierarchy["best_cut"],
            tree_comparison=summary.tree_comparison_sections(trees) if trees else None,
            paired_curve=figures.paired_cut_curve(result.curve_outline or {}) if trees else None,
            comparisons=[table._replace(rows=table.rows[: _MOST_LISTED_RESULTS + 1]) for table in comparisons],
            most_listed=_MOST_LISTED_RESULTS,
            side_by_side=figures.side_by_side(plotted, list(compared)) if comparisons and compared else None,
            segmentation=summary.segmentation_sections(segmented) if segmented else [],
            matches=figures.matches_against_iou(segmented) if segmented else None,
            recovered=figures.recovered_genomes(plotted) if plotted and plotted[0].binning else None,
            details=[_detail(scores, scores.overview) for scores in result.results if scores.overview],
            options=json.dumps(result.run["options"], ensure_ascii=False)[:_MOST_OPTION_CHARACTERS],
        )


def _curve(outline: dict[str, list[float]], hierarchy: Hierarchy) -> str:
    best = hierarchy["best_cut"]
    if "threshold" in best:
        return figures.threshold_curve(outline, best["threshold"], hierarchy["strict_best_cut"].get("threshold"))
    return figures.cut_curve(outline, best["clusters"])


def _title(result: Result) -> str:
    gold = next((entry for entry in result.inputs if entry["role"] in ("gold", "gold_tree")), None)
    scored = [entry for entry in result.inputs if entry["role"] not in ("gold", "gold_tree", "weights")]
    names = [entry["name"] for entry in scored]
    if gold and names == [gold["name"]] and gold["columns"] and scored[0]["columns"]:
        return f"{', '.join(scored[0]['columns']['label'])} against {gold['columns']['label'][0]}, in {gold['name']}"
    subject = ", ".join(names) if len(names) <= _MOST_NAMES_IN_TITLE else f"{len(names)} clusterings"
    return f"{subject} against {gold['name']}" if gold else subject


class _Fate(NamedTuple):
    """One kind of object, in the bar that shows where they all went."""

    style: str
    name: str
    meaning: str
    objects: int
    share: float
    note: str


class _Detail(NamedTuple):
    """The part of the page that is about one result."""

    scores: Scores
    fates: list[_Fate]
    heat_map: str | None
    sizes: str | None
    binning: list[Section]
    estimates: list[Section]


def _detail(scores: Scores, overview: Overview) -> _Detail:
    return _Detail(
        scores,
        _fates(scores),
        figures.heat_map(overview) if any(map(any, overview.cells)) else None,
        figures.size_distributions(overview) if overview.classes else None,
        summary.binning_sections(scores.binning) + summary.filter_sections([scores]) if scores.binning else [],
        summary.sample_sections([scores]),
    )


def _fates(scores: Scores) -> list[_Fate]:
    clustered, unclustered = scores.counts["objects"], scores.counts["unclustered"]
    if scores.account.unclustered_as != "drop":
        clustered -= unclustered
    not_in_gold = scores.counts["not_in_gold"] or 0
    if_unclustered, if_not_in_gold = "they lower recall", "no score counts them"
    if scores.overlap:
        if_unclustered = "they are scored, with none"
        if scores.overlap["universe"] == "union":
            clustered -= not_in_gold
            if_not_in_gold = if_unclustered
    total = max(clustered + unclustered + not_in_gold, 1)
    kinds = (
        ("scored", "Scored", "have a cluster and a gold class", clustered),
        ("unclustered", "Unclustered", f"have a gold class but no cluster; {if_unclustered}", unclustered),
        ("absent", "Not in gold", f"have a cluster but no gold class; {if_not_in_gold}", not_in_gold),
    )
    return [
        _Fate(style, name, meaning, objects, objects / total, note)
        for (style, name, meaning, objects), note in zip(kinds, summary.object_notes(scores), strict=True)
    ]
