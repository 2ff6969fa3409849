"""From the options to the request for their kind of job. Whatever is wrong without a look at the data fails here."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from parallel_eval.data.columns import UNIPROT
from parallel_eval.data.wording import quoted
from parallel_eval.errors import InputError
from parallel_eval.request import applicable
from parallel_eval.request.binning import binning_rules
from parallel_eval.request.covers import cover_options
from parallel_eval.request.inputs import Images, Input, Paths, Role, Side
from parallel_eval.request.kinds import (
    Background,
    CoverRequest,
    CutWeights,
    Duplicates,
    FlatRequest,
    LevelsRequest,
    MatrixRequest,
    Pairing,
    Request,
    Root,
    TreePairRequest,
    TreeRequest,
    Unclustered,
    Unit,
)
from parallel_eval.request.labels import label_rules
from parallel_eval.request.options import Options, flag, one_byte_or_blanks
from parallel_eval.request.outputs import output_files
from parallel_eval.request.resources import resources
from parallel_eval.request.sampling import gold_sample
from parallel_eval.request.sides import clustering_inputs, gold_and_weights


def parse_request(values: Mapping[str, Any]) -> Request:
    """`values` holds the options by the keywords of `evaluate`."""
    options = Options(values)
    _check_inputs(options)
    kind, build = _kind_of_job(options)
    kind.refuse_others(options)
    return build(options)


def _check_inputs(options: Options) -> None:
    if sum(keyword in options for keyword in ("clustered", "tree", "matrix")) != 1:
        raise InputError("Give one of -c (a clustering), --tree and --matrix. --help has examples.")
    if "goldstandard" in options:
        if "matrix" in options:
            raise InputError("--matrix takes the place of both -c and -g.")
        if "tree" in options and "gold_tree" in options:
            raise InputError("--gold-tree takes the place of -g. Give one of them.")
    elif "clustered" in options and "gold_tree" in options:
        raise InputError("--gold-tree does not apply to a clustering. Give it as --tree, and the labels as -g.")
    elif "matrix" not in options and "gold_tree" not in options:
        raise InputError("Give the gold standard with -g.")


def _kind_of_job(options: Options) -> tuple[applicable.JobKind, Callable[[Options], Request]]:
    if "matrix" in options:
        return applicable.MATRIX, _matrix_request
    if "tree" in options and "gold_tree" in options:
        are_cut = "cuts" in options or "cut_heights" in options
        return applicable.TWO_CUT_TREES if are_cut else applicable.TWO_TREES, _tree_pair_request
    if "tree" in options:
        return applicable.TREE, _tree_request
    if "levels" in options:
        return applicable.LEVELS, _levels_request
    if "overlap" in options:
        return applicable.COVERS, _cover_request
    return applicable.FLAT, _flat_request


def _flat_request(options: Options) -> FlatRequest:
    thresholds = _distinct(options, "thresholds")
    if any(map(math.isnan, thresholds)):
        raise InputError("--thresholds takes numbers, not NaN.")
    request = FlatRequest(
        **_common(options),
        **_objects(options),
        clusterings=clustering_inputs(options),
        background=_background(options),
        thresholds=thresholds,
        cut_weights=options.choice("cut_weights", CutWeights),
    )
    if "images" not in options:
        return request
    images = options.choice("images", Images)
    gold, *clusterings = (
        Input(given.data, replace(given.side, images=images)) for given in (request.gold, *request.clusterings)
    )
    return replace(request, gold=gold, clusterings=tuple(clusterings))


def _background(options: Options) -> Background:
    label: str | None = options.value("background")
    if label is None:
        return Background()
    if not re.fullmatch(r"none|-?[0-9]{1,20}", label):
        raise InputError(f"--background takes a whole number, or none, not {quoted(label)}.")
    return Background(None if label == "none" else int(label), is_given=True)


def _cover_request(options: Options) -> CoverRequest:
    cover, objects = cover_options(options), _objects(options)
    # Equal indexes may repeat, so they do not show that each row is an object.
    objects["pairing"] = objects["pairing"]._replace(share_index=False)
    common = _common(options)
    common["indices"] = None  # that field is for those of partitions
    return CoverRequest(**common, **objects, clusterings=clustering_inputs(options), cover=cover)


def _levels_request(options: Options) -> LevelsRequest:
    clustering, *others = clustering_inputs(options)
    if others:
        raise InputError("--levels needs one -c, whose label columns are the levels.")
    if len(clustering.side.labels) > 1 and clustering.side.rules.depth:
        raise InputError("--clustered-depth cuts one lineage column; it cannot go with several --levels columns.")
    return LevelsRequest(**_common(options), **_objects(options), clustering=clustering)


def _tree_request(options: Options) -> TreeRequest:
    return TreeRequest(**_tree(options), **_common(options), **_objects(options))


def _tree_pair_request(options: Options) -> TreePairRequest:
    return TreePairRequest(
        **_tree(options),
        **_common(options),
        gold_tree=Input(options.value("gold_tree"), Side(Role.GOLD_TREE)),
        trim_at=_trim_at(options),
        shift=options.value("shift_ids"),
    )


def _tree(options: Options) -> dict[str, Any]:
    """The fields of both kinds of request that have a tree."""
    cuts, heights = _distinct(options, "cuts"), _distinct(options, "cut_heights")
    if any(cut < 1 for cut in cuts):
        raise InputError("--cuts takes numbers of clusters, from 1.")
    if any(map(math.isnan, heights)):
        raise InputError("--cut-heights takes numbers, not NaN.")
    return {
        "tree": Input(options.value("tree"), Side(Role.TREE)),
        "cuts": cuts,
        "cut_heights": heights,
        "keep_ties": options.value("keep_ties"),
        "cut_weights": options.choice("cut_weights", CutWeights),
        "root": options.choice("root", Root) if "root" in options else None,
    }


def _distinct(options: Options, keyword: str) -> tuple[Any, ...]:
    """The values of an option that gives a result for each, named after it."""
    values = options.values(keyword)
    for value, times in Counter(values).items():
        if times > 1:
            raise InputError(f"--{keyword.replace('_', '-')} names {value} twice. Leave one out.")
    return values


def _matrix_request(options: Options) -> MatrixRequest:
    if options.value("by_row"):  # False is harmless
        raise applicable.MATRIX.refusal("by_row")
    request = MatrixRequest(
        **_common(options),
        matrix=Input(options.value("matrix"), Side(Role.MATRIX)),
        rows=Side(Role.CLUSTERING, rules=label_rules(options, Role.CLUSTERING)),
        columns=Side(Role.GOLD, rules=label_rules(options, Role.GOLD)),
        unclustered_count=_not_negative(options, "unclustered_count"),
        background=_background(options),
    )
    if request.unclustered_count and request.unclustered_as is not Unclustered.DROP:
        raise InputError("--unclustered needs the objects' classes, which --unclustered-count does not give.")
    return request


def _common(options: Options) -> dict[str, Any]:
    """The fields of every Request."""
    return {
        "indices": options.value("indices"),
        "unclustered_as": options.choice("unclustered", Unclustered),
        "gold_sample": gold_sample(options),
        "binning": binning_rules(options),
        "genome_list": Paths((options.value("remove_genomes"),)) if "remove_genomes" in options else None,
        "gold_depths": options.values("gold_depth"),
        "error_bars": _error_bars(options),
        "outputs": output_files(options),
        "resources": resources(options),
        "as_given": options.record(),
    }


def _error_bars(options: Options) -> Unit | None:
    unit = options.choice("error_bars", Unit) if "error_bars" in options else None
    if unit is Unit.GROUPS and "matrix" in options:
        raise InputError("--error-bars groups does not apply to a matrix. Give the objects with -c, -g and --by.")
    if unit is Unit.GROUPS and "by" not in options:
        raise InputError("--error-bars groups needs --by, to name the gold column of donors, batches or the like.")
    return unit


def _objects(options: Options) -> dict[str, Any]:
    """The fields that an ObjectsRequest adds."""
    gold, weights = gold_and_weights(options)
    return {
        "gold": gold,
        "weights": weights,
        "min_length": _not_negative(options, "min_length"),
        "pairing": Pairing(
            by_row=options.value("by_row"),
            share_index=bool(options.value("share_index")),
            indexes_differ=bool(options.value("indexes_differ")),
            shift=options.value("shift_ids"),
            trim_at=_trim_at(options),
            duplicates=options.choice("duplicates", Duplicates),
            two_sources=options.value("two_sources"),
        ),
    }


def _not_negative(options: Options, keyword: str) -> int:
    number: int = options.value(keyword)
    if number < 0:
        raise InputError(f"{flag(keyword)} cannot be negative.")
    return number


def _trim_at(options: Options) -> bytes:
    if "trim_ids" not in options:
        return b""
    rule = options.value("trim_ids")
    return UNIPROT if rule.lower() == UNIPROT.decode() else one_byte_or_blanks(rule, "--trim-ids")
