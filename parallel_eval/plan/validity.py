"""Refuses the options that suit the kind of job, but that the inputs give nothing to act on."""

from __future__ import annotations

from collections import Counter

from parallel_eval.data.wording import quoted
from parallel_eval.errors import InputError
from parallel_eval.plan.model import Plan
from parallel_eval.plan.opened import OpenedInput
from parallel_eval.request.applicable import FLAT
from parallel_eval.request.inputs import Role
from parallel_eval.request.kinds import Duplicates, FlatRequest, LevelsRequest, ObjectsRequest, Request, Unclustered


def check_options_act(request: ObjectsRequest, plan: Plan) -> None:
    _check_given_names_are_unique(request, plan)
    is_weighted = plan.panels[0].weighted
    if request.min_length and not is_weighted:
        raise InputError("--min-length needs the lengths: give --weight or --weights, or a gold file with _LENGTH.")
    if isinstance(request, LevelsRequest) and request.unclustered_as is Unclustered.SINGLETONS and is_weighted:
        raise InputError("--levels sums the weights of like objects, so it cannot go with --unclustered singletons.")
    if isinstance(request, FlatRequest) and request.background.is_given and not plan.is_of_images:
        raise InputError(
            "--background does not apply to these inputs, which are not all arrays of two or more dimensions. "
            "To leave a label out of the indices, give --gold-missing or --clustered-missing."
        )
    if request.gold.side.images and not any(part.is_of_images for source in plan.sources() for part in source.parts):
        raise InputError("--images does not apply to these inputs: none is a directory of TIFF files. Leave it out.")
    _check_link_options_act(request, plan)
    if not any(panel.gold.has_ids and panel.paired is None for panel in plan.panels):
        if request.pairing.trim_at:
            raise _no_ids("--trim-ids")
        if request.pairing.duplicates is Duplicates.DROP:
            raise _no_ids("--duplicates")
        if request.pairing.shift is not None:
            raise _no_ids("--shift-ids")


def check_scoring_options_act(request: Request, plan: Plan) -> None:
    if request.gold_sample and any(panel.gold.by or panel.comparisons[0].by for panel in plan.panels):
        raise InputError(
            "--gold-sample does not apply to the groups of --by: it needs whole classes and whole clusters, and a "
            "group holds only parts of them. Leave one of the two out."
        )
    if request.gold_sample and plan.panels[0].comparisons[0].gold:
        raise InputError(
            "--gold-sample does not apply to several gold standards: it says how the classes of one were drawn. "
            "Keep that one's --gold-label and --gold-depth."
        )
    if request.binning.given and not all(panel.weighted for panel in plan.panels):
        raise InputError(
            f"{request.binning.given[0]} does not apply without weights, since it acts on the binning scores. Count "
            "the objects with --weight or --weights, or with a gold file that has _LENGTH."
        )


def _check_link_options_act(request: ObjectsRequest, plan: Plan) -> None:
    sources = [source for source in plan.sources() if source.role is not Role.WEIGHTS]
    are_all_lists = all(source.is_match_list for source in sources)
    if request.pairing.two_sources and not are_all_lists:
        raise InputError("--two-sources does not apply unless both sides are match lists. Leave it out.")
    if request.pairing.duplicates is Duplicates.DROP and are_all_lists:
        raise InputError("--duplicates does not apply to match lists, where any id may repeat. Leave it out.")
    if isinstance(request, FlatRequest) and not any(source.scale for source in sources):
        for keyword in ("thresholds", "curve", "cut_weights"):
            if keyword in request.as_given:
                raise FLAT.refusal(keyword)


def _no_ids(option: str) -> InputError:
    return InputError(f"{option} acts on ids, but these inputs are paired by row. Leave it out.")


def check_layout_options(inputs: list[OpenedInput]) -> None:
    """Among several clusterings that share their options, each need act on only one."""
    for side in dict.fromkeys(opened.side for opened in inputs):
        parts = [part for opened in inputs if opened.side == side for part in opened.parts]
        for name in side.layout_options:
            if not any(part.file if name == "format" else name in part.options for part in parts):
                kind = f"in the {parts[0].schema.format} format" if parts[0].file else "no file"
                raise InputError(
                    f"{side.option(name)} does not apply to {parts[0].name}, which is {kind}. Leave it out."
                )


def _check_given_names_are_unique(request: ObjectsRequest, plan: Plan) -> None:
    """Only the plan knows the names that other results take from their files and columns."""
    given = [each.name for each in request.scored() if each.name]
    names = {comparison.position: comparison.name for panel in plan.panels for comparison in panel.comparisons}
    for name, count in Counter(names.values()).items():
        if count > 1 and any(name == own or name.startswith(f"{own}:") for own in given):
            raise InputError(f"Two results would be named {quoted(name)}. Give another --name.")
