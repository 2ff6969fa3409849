"""The report: one HTML page with nothing to fetch."""

from __future__ import annotations

import json
from importlib.resources import files
from typing import Any

import jinja2

from parallel_eval.data.wording import plural, shown_size
from parallel_eval.results import summary as text
from parallel_eval.results.result import Result, Scores
from parallel_eval.score.indices import INDICES
from parallel_eval.version import VERSION
from parallel_eval.write.report import figures

_MOST_PLOTTED, _MOST_LISTED = 40, 1000  # results; they keep the page small with thousands of samples


def as_page(result: Result) -> str:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"number": text.number, "size": shown_size, "plural": plural}
    template = environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))
    several, plotted = len(result.results) > 1, result.results[:_MOST_PLOTTED]
    compared: list[str] = [
        name for name in ("precision", "recall", "ari", "ari_all", "nmi") if name in text.shown_indices(result)
    ]
    is_weighted = result.results[0].weighted is not None
    tables = [text.comparison(result, weighted=weighted) for weighted in [False, True][: 1 + is_weighted] if several]
    with figures.drawing():
        return template.render(
            result=result,
            title=_title(result),
            version=VERSION,
            roles=text.ROLES,
            indices=INDICES,
            headline=text.shown_indices(result),
            hierarchy=result.hierarchy and text.hierarchy_section(result.hierarchy),
            curve=result.hierarchy
            and figures.cut_curve(result.curve_outline or {}, result.hierarchy["best_cut"]["clusters"]),
            comparisons=[table._replace(rows=table.rows[: _MOST_LISTED + 1]) for table in tables],
            most_listed=_MOST_LISTED,
            side_by_side=several and compared and figures.side_by_side(plotted, compared),
            recovered=is_weighted and figures.recovered_genomes(plotted),
            details=[_details(scores) for scores in result.results if scores.overview],
            options=json.dumps(result.run["options"], ensure_ascii=False)[:20_000],
        )


def _title(result: Result) -> str:
    gold = next((entry for entry in result.inputs if entry["role"] == "gold"), None)
    scored = [entry for entry in result.inputs if entry["role"] not in ("gold", "weights")]
    if gold and gold["columns"] and [entry["name"] for entry in scored] == [gold["name"]]:
        return f"{', '.join(scored[0]['columns']['label'])} against {gold['columns']['label'][0]}, in {gold['name']}"
    names = ", ".join(entry["name"] for entry in scored) if len(scored) < 4 else f"{len(scored)} clusterings"
    return f"{names} against {gold['name']}" if gold else names


def _details(scores: Scores) -> dict[str, Any]:
    overview, counts = scores.overview, scores.counts
    assert overview is not None
    clustered = counts["objects"] - counts["unclustered"] * (scores.account.unclustered_as != "drop")
    kinds = (
        ("scored", "Scored", "have a cluster and a gold class", clustered),
        ("unclustered", "Unclustered", "have a gold class but no cluster; they lower recall", counts["unclustered"]),
        ("absent", "Not in gold", "have a cluster but no gold class; no score counts them", counts["not_in_gold"] or 0),
    )
    total = max(sum(kind[3] for kind in kinds), 1)
    return {
        "scores": scores,
        "fates": [(*kind, kind[3] / total, note) for kind, note in zip(kinds, text.object_notes(scores), strict=True)],
        "heat_map": overview.classes and figures.heat_map(overview),
        "sizes": overview.classes and figures.size_distributions(overview),
        "binning": scores.binning and text.binning_sections(scores.binning),
    }
