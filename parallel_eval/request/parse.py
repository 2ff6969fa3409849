"""From the options to the request for their kind of job. Whatever is wrong without a look at the data fails here."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from parallel_eval.data.wording import plural, quoted, shown_path
from parallel_eval.errors import InputError
from parallel_eval.request.binning import binning_rules
from parallel_eval.request.covers import cover_options
from parallel_eval.request.inputs import LINKS, Images, Input, Paths, Role, Side, Wanted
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
    Resources,
    Root,
    TreePairRequest,
    TreeRequest,
    Unclustered,
    Unit,
)
from parallel_eval.request.labels import label_rules
from parallel_eval.request.options import Options, flag, one_byte
from parallel_eval.request.outputs import Output, OutputFile, OutputFiles
from parallel_eval.request.sampling import gold_sample

_MOST_THREADS = 1024
# Some options that all other kinds share need objects with labels, so those of two trees are listed.
_OF_TWO_TREES = (
    *("tree", "gold_tree", "trim_ids", "shift_ids", "root", "keep_ties", "cuts", "cut_heights", "cut_weights"),
    *("output", "curve", "report", "memory", "scratch", "threads"),
)
_OF_THEIR_CUTS = ("error_bars", "indices", "per_cluster", "per_class", "save_matrix")
_GOES_WITH = {
    "cuts": "--tree",
    "cut_heights": "--tree",
    "keep_ties": "--tree",
    "cut_weights": "--tree or a match list with scores",
    "thresholds": "a match list with scores",
    "root": "--tree",
    "gold_tree": "--tree",
    "curve": "--tree, --levels or a match list with scores",
    "unclustered_count": "--matrix",
    "levels": "one -c",
    "name": "-c",
    "by": "-g; a matrix that was saved with it keeps its groups",
    "overlap": "-c and -g, without --levels",
    "universe": "--overlap",
}


def parse_request(values: Mapping[str, Any]) -> Request:
    """`values` holds the options by the keywords of `evaluate`."""
    options = Options(values)
    if sum(keyword in options for keyword in ("clustered", "tree", "matrix")) != 1:
        raise InputError("Give one of -c (a clustering), --tree and --matrix. --help has examples.")
    request: Request
    if "matrix" in options:
        request, subject = _matrix_request(options), "a matrix"
    elif "tree" in options and "gold_tree" in options:
        request, subject = _tree_pair_request(options), "two trees"
    elif "tree" in options:
        request, subject = _tree_request(options), "a tree"
    elif "levels" in options:
        request, subject = _levels_request(options), "a table of levels"
    elif "overlap" in options:
        request, subject = _cover_request(options), "overlapping labels"
    else:
        request, subject = _flat_request(options), "a flat clustering"
    for keyword in options.left_over():
        raise inapplicable(keyword, subject)
    return request


def inapplicable(keyword: str, subject: str) -> InputError:
    remedy = f"It goes with {_GOES_WITH[keyword]}." if keyword in _GOES_WITH else "Leave it out."
    return InputError(f"{flag(keyword)} does not apply to {subject}. {remedy}")


def _flat_request(options: Options) -> FlatRequest:
    thresholds = options.take_all("thresholds")
    if any(map(math.isnan, thresholds)):
        raise InputError("--thresholds takes numbers, not NaN.")
    request = FlatRequest(
        **_common(options, has_curve=True),
        **_objects(options),
        clusterings=_clusterings(options),
        background=_background(options),
        thresholds=thresholds,
        cut_weights=options.take_choice("cut_weights", CutWeights),
    )
    if "images" not in options:
        return request
    images = options.take_choice("images", Images)
    gold, *clusterings = (
        Input(given.data, replace(given.side, images=images)) for given in (request.gold, *request.clusterings)
    )
    return replace(request, gold=gold, clusterings=tuple(clusterings))


def _background(options: Options) -> Background:
    label: str | None = options.take("background")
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
    return CoverRequest(**common, **objects, clusterings=_clusterings(options), cover=cover)


def _levels_request(options: Options) -> LevelsRequest:
    options.take("levels")
    clustering, *others = _clusterings(options)
    if others:
        raise InputError("--levels needs one -c, whose label columns are the levels.")
    if len(clustering.side.labels) > 1 and clustering.side.rules.depth:
        raise InputError("--clustered-depth cuts one lineage column; it cannot go with several --levels columns.")
    return LevelsRequest(**_common(options, has_curve=True), **_objects(options), clustering=clustering)


def _tree_request(options: Options) -> TreeRequest:
    return TreeRequest(**_tree(options), **_common(options, has_curve=True), **_objects(options))


def _tree_pair_request(options: Options) -> TreePairRequest:
    if "goldstandard" in options:
        raise InputError("--gold-tree takes the place of -g. Give one of them.")
    has_flat_results = "cuts" in options or "cut_heights" in options
    for keyword in options.left_over():
        if keyword not in (*_OF_TWO_TREES, *_OF_THEIR_CUTS):
            raise InputError(f"{flag(keyword)} does not apply to two trees. Leave it out.")
        if keyword in _OF_THEIR_CUTS and not has_flat_results:
            raise InputError(f"{flag(keyword)} does not apply to two trees without a flat result. Add --cuts.")
    return TreePairRequest(
        **_tree(options),
        **_common(options, has_curve=True),
        gold_tree=Input(options.take("gold_tree"), Side(Role.GOLD_TREE)),
        trim_at=_trim_bytes(options.take("trim_ids")),
        shift=options.take("shift_ids"),
    )


def _tree(options: Options) -> dict[str, Any]:
    """The fields of both kinds of request that have a tree."""
    cuts, heights = options.take_all("cuts"), options.take_all("cut_heights")
    if any(cut < 1 for cut in cuts):
        raise InputError("--cuts takes numbers of clusters, from 1.")
    if any(map(math.isnan, heights)):
        raise InputError("--cut-heights takes numbers, not NaN.")
    return {
        "tree": Input(options.take("tree"), Side(Role.TREE)),
        "cuts": cuts,
        "cut_heights": heights,
        "keep_ties": options.take("keep_ties"),
        "cut_weights": options.take_choice("cut_weights", CutWeights),
        "root": options.take_choice("root", Root) if "root" in options else None,
    }


def _matrix_request(options: Options) -> MatrixRequest:
    if "goldstandard" in options:
        raise InputError("--matrix takes the place of both -c and -g.")
    if options.take("by_row"):
        raise InputError("--by-row does not apply to a matrix. Leave it out.")
    if options.take("per_object"):
        raise InputError(
            "--per-object does not apply to a matrix, which only counts the objects. Give them with -c and -g."
        )
    request = MatrixRequest(
        **_common(options),
        matrix=Input(options.take("matrix"), Side(Role.MATRIX)),
        rows=Side(Role.CLUSTERING, rules=label_rules(options, Role.CLUSTERING)),
        columns=Side(Role.GOLD, rules=label_rules(options, Role.GOLD)),
        unclustered_count=_not_negative(options, "unclustered_count"),
        background=_background(options),
    )
    if request.unclustered_count and request.unclustered_as is not Unclustered.DROP:
        raise InputError("--unclustered needs the objects' classes, which --unclustered-count does not give.")
    return request


def _common(options: Options, *, has_curve: bool = False) -> dict[str, Any]:
    """The fields of every Request."""
    kinds = [kind for kind in Output if has_curve or kind is not Output.CURVE]
    return {
        "indices": options.take("indices"),
        "unclustered_as": options.take_choice("unclustered", Unclustered),
        "gold_sample": gold_sample(options),
        "binning": binning_rules(options),
        "genome_list": Paths((options.take("remove_genomes"),)) if "remove_genomes" in options else None,
        "gold_depths": options.take_all("gold_depth"),
        "error_bars": _error_bars(options),
        "outputs": OutputFiles(OutputFile(kind, path) for kind in kinds for path in _paths(options.take(kind))),
        "resources": Resources(_size(options.take("memory")), options.take("scratch"), _threads(options)),
        "as_given": options.record(),
    }


def _error_bars(options: Options) -> Unit | None:
    unit = options.take_choice("error_bars", Unit) if "error_bars" in options else None
    if unit is Unit.GROUPS and "matrix" in options:
        raise InputError("--error-bars groups does not apply to a matrix. Give the objects with -c, -g and --by.")
    if unit is Unit.GROUPS and "by" not in options:
        raise InputError("--error-bars groups needs --by, to name the gold column of donors, batches or the like.")
    return unit


def _threads(options: Options) -> int | None:
    threads: int | None = options.take("threads")
    if threads is not None and not 1 <= threads <= _MOST_THREADS:
        raise InputError(f"--threads takes a number from 1 to {_MOST_THREADS:,}.")
    return threads


def _paths(given: str | tuple[str, ...] | bool | None) -> tuple[str | None, ...]:
    """True asks for a table in memory, which has no path."""
    if isinstance(given, bool):
        return (None,) if given else ()
    return (given,) if isinstance(given, str) else given or ()


def _objects(options: Options) -> dict[str, Any]:
    """The fields that an ObjectsRequest adds."""
    if "goldstandard" not in options:
        if "gold_tree" in options:
            raise InputError("--gold-tree does not apply to a clustering. Give it as --tree, and the labels as -g.")
        raise InputError("Give the gold standard with -g.")
    gold_side, weight = _side(options, Role.GOLD), Wanted(options.take("weight"), "--weight")
    if "by" in options:
        gold_side = replace(gold_side, by=Wanted(options.take("by"), "--by"))
    weights = None
    if "weights" in options:
        weights = Input(options.take("weights"), Side(Role.WEIGHTS, weight=weight))
    elif weight.name is not None:
        gold_side = replace(gold_side, weight=weight)
    return {
        "gold": Input(options.take("goldstandard"), gold_side),
        "weights": weights,
        "min_length": _not_negative(options, "min_length"),
        "pairing": Pairing(
            by_row=options.take("by_row"),
            share_index=bool(options.take("share_index")),
            indexes_differ=bool(options.take("indexes_differ")),
            shift=options.take("shift_ids"),
            trim_at=_trim_bytes(options.take("trim_ids")),
            duplicates=options.take_choice("duplicates", Duplicates),
            two_sources=options.take("two_sources"),
        ),
    }


def _clusterings(options: Options) -> tuple[Input, ...]:
    """They share their options, unless `each_clustered` has a mapping of options for each."""
    clustered = options.take_all("clustered")
    own_options = [Options({**own, "overlap": "overlap" in options}) for own in options.take_all("each_clustered")]
    own_options = own_options or [options] * len(clustered)
    inputs = tuple(
        Input(data, _side(own, Role.CLUSTERING), name)
        for data, own, name in zip(clustered, own_options, _names(options, len(clustered)), strict=True)
    )
    _check_id_columns(inputs, options.take_all("gold_id"))
    return inputs


def _names(options: Options, clusterings: int) -> list[str | None]:
    """One for each clustering; None for one that goes by its file's."""
    names = options.take_all("name") or (None,) * clusterings
    if len(names) != clusterings:
        raise InputError(
            f"--name has {plural(len(names), 'name')} for {plural(clusterings, 'clustering')}. Give each one."
        )
    for place, name in enumerate(names):
        if name is not None and not name.strip():
            raise InputError("--name is empty. Give some text, or leave it out.")
        if name is not None and name in names[:place]:
            raise InputError(f"Two clusterings are named {quoted(name)}. Rename one.")
    return [name and shown_path(name) for name in names]


def _check_id_columns(clusterings: tuple[Input, ...], gold_ids: tuple[str, ...]) -> None:
    for clustering in clusterings:
        own = clustering.side.ids
        if own and gold_ids and len(own) != len(gold_ids):
            raise InputError(
                f"--clustered-id names {plural(len(own), 'column')} and --gold-id {len(gold_ids)}, so no id could "
                "match. Name the same parts of the id on both sides, in the same order."
            )


def _side(options: Options, role: Role) -> Side:
    labels = options.take_all(f"{role}_label") or (None,)
    side = Side(
        role,
        ids=options.take_all(f"{role}_id"),
        labels=tuple(Wanted(name, role.option("label")) for name in labels),
        format=options.take(f"{role}_format"),
        header=options.take(f"{role}_header"),
        separator=_separator(options.take(f"{role}_separator"), role.option("separator")),
        rules=label_rules(options, role),
    )
    return _with_link_columns(side, options)


def _with_link_columns(side: Side, options: Options) -> Side:
    ends = options.take_all(f"{side.role}_ends")
    score, distance = (Wanted(options.take(f"{side.role}_{name}"), side.option(name)) for name in ("score", "distance"))
    named = [column for column in (score, distance) if column.name is not None]
    if len(ends) % 2:
        raise InputError(f"{side.option('ends')} takes two columns, the left id's and the right id's, such as a,b.")
    if named and side.role is Role.GOLD:
        raise InputError(
            f"{named[0].option} does not apply: a gold standard's list is taken whole. Keep only its true matches."
        )
    if len(named) > 1:
        raise InputError(f"Give {score.option} or {distance.option}, not both.")
    side = replace(side, ends=ends, score=named[0] if named else None, score_is_distance=distance.name is not None)
    if side.is_match_list and side.format not in (None, LINKS):
        option = named[0].option if named else side.option("ends")
        raise InputError(f"{option} does not apply to the {side.format} format. Give {side.option('format')} links.")
    return side


def _not_negative(options: Options, keyword: str) -> int:
    number: int = options.take(keyword)
    if number < 0:
        raise InputError(f"{flag(keyword)} cannot be negative.")
    return number


def _size(size: str | int | None) -> int | None:
    """In bytes."""
    if size is None or isinstance(size, int):
        return size
    match = re.fullmatch(r"(\d+(?:\.\d*)?|\.\d+) *([KMGT])(?:I?B)?", size.strip().upper())
    if not match:
        raise InputError(f"--memory takes a size with a unit, such as 300M or 4G, not {quoted(size)}.")
    number, unit = match.groups()
    return int(float(number) * 1024 ** ("KMGT".index(unit) + 1))


def _separator(text: str | None, option: str) -> bytes | None:
    if text is None:
        return None
    return b"" if text == "none" else one_byte(text, option)


def _trim_bytes(text: str | None) -> bytes:
    if text is None:
        return b""
    stop = one_byte(text, "--trim-ids")
    return b" \t" if stop == b" " else stop
