"""From the options about the clusterings, the gold standard and the weights to those inputs."""

from __future__ import annotations

from dataclasses import replace

from parallel_eval.data.wording import plural, quoted, shown_path
from parallel_eval.errors import InputError
from parallel_eval.request.inputs import LINKS, Input, Role, Side, Wanted
from parallel_eval.request.labels import label_rules
from parallel_eval.request.options import Options, one_byte


def gold_and_weights(options: Options) -> tuple[Input, Input | None]:
    """The weights are an input of their own, or else a column of the gold standard."""
    gold_side, weight = _side(options, Role.GOLD), Wanted(options.value("weight"), "--weight")
    if "by" in options:
        gold_side = replace(gold_side, by=Wanted(options.value("by"), "--by"))
    weights = None
    if "weights" in options:
        weights = Input(options.value("weights"), Side(Role.WEIGHTS, weight=weight))
    elif weight.name is not None:
        gold_side = replace(gold_side, weight=weight)
    return Input(options.value("goldstandard"), gold_side), weights


def clustering_inputs(options: Options) -> tuple[Input, ...]:
    """They share their options, unless `each_clustered` has a mapping of options for each."""
    clustered = options.values("clustered")
    own_options = [Options({**own, "overlap": "overlap" in options}) for own in options.values("each_clustered")]
    own_options = own_options or [options] * len(clustered)
    inputs = tuple(
        Input(data, _side(own, Role.CLUSTERING), name)
        for data, own, name in zip(clustered, own_options, _names(options, len(clustered)), strict=True)
    )
    _check_id_columns(inputs, options.values("gold_id"))
    return inputs


def _names(options: Options, clusterings: int) -> list[str | None]:
    """One for each clustering; None for one that goes by its file's."""
    names = options.values("name") or (None,) * clusterings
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
    labels = options.values(f"{role}_label") or (None,)
    side = Side(
        role,
        ids=options.values(f"{role}_id"),
        labels=tuple(Wanted(name, role.option("label")) for name in labels),
        format=options.value(f"{role}_format"),
        header=options.value(f"{role}_header"),
        separator=_separator(options.value(f"{role}_separator"), role.option("separator")),
        rules=label_rules(options, role),
    )
    return _with_link_columns(side, options)


def _with_link_columns(side: Side, options: Options) -> Side:
    ends = options.values(f"{side.role}_ends")
    score, distance = (
        Wanted(options.value(f"{side.role}_{name}"), side.option(name)) for name in ("score", "distance")
    )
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


def _separator(text: str | None, option: str) -> bytes | None:
    if text is None:
        return None
    return b"" if text == "none" else one_byte(text, option)
