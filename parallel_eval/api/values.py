"""From the Python values of `evaluate`'s keywords to a request."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from parallel_eval.errors import InputError
from parallel_eval.request.inputs import Data, InMemory, Paths
from parallel_eval.request.kinds import Request
from parallel_eval.request.outputs import Output
from parallel_eval.request.parse import parse_request

PathLike: TypeAlias = str | os.PathLike[str]
ColumnName: TypeAlias = str | int
MissingLabels: TypeAlias = str | int | Sequence[str | int]

_INPUTS = ("goldstandard", "tree", "matrix", "weights")


def _each(convert: Callable[[Any], Any]) -> Callable[[Any], tuple[Any, ...]]:
    """For a keyword that takes one value or several."""

    def converted(value: Any) -> tuple[Any, ...]:
        is_several = isinstance(value, Iterable) and not isinstance(value, str)
        return tuple(map(convert, value if is_several else [value]))

    return converted


def _label_text(label: Any) -> str:
    return str(label).removesuffix(".0") if isinstance(label, float) else str(label)


def _index_names(names: Any) -> tuple[str, ...]:
    return tuple(",".join(_each(str)(names)).split(","))


# Keywords that are not listed keep their values.
_CONVERSIONS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(("weight", "clustered_id", "gold_id"), str),
    **dict.fromkeys(("clustered_label", "gold_label"), _each(str)),
    **dict.fromkeys(("clustered_missing", "gold_missing"), _each(_label_text)),
    **dict.fromkeys((*Output, "scratch"), os.fsdecode),
    "indices": _index_names,
    "cuts": _each(int),
    "cut_heights": _each(float),
}


def to_request(keywords: Mapping[str, Any], *, is_distributed: bool = False) -> Request:
    options = {keyword: value for keyword, value in keywords.items() if value is not None}
    clusterings = _named_clusterings(options.pop("clustered", None), options.pop("clusterings", None))
    sides = [
        *clusterings.values(),
        *(options[keyword] for keyword in ("goldstandard", "weights") if keyword in options),
    ]
    if not is_distributed and _are_series_on_one_index(sides):
        options["by_row"] = True
    for keyword, value in options.items():
        if keyword in _INPUTS:
            options[keyword] = _to_data(keyword, value)
        elif keyword in _CONVERSIONS:
            options[keyword] = _CONVERSIONS[keyword](value)
    options["clustered"] = tuple(_to_data(str(name), value) for name, value in clusterings.items())
    return parse_request(options)


def _named_clusterings(clustered: Any, clusterings: Any) -> dict[Any, Any]:
    if clusterings is not None and not hasattr(clusterings, "items"):
        raise InputError("clusterings takes a mapping from each clustering's name to its labels.")
    named = {} if clustered is None else {"clustered": clustered}
    return named if clusterings is None else named | dict(clusterings.items())


def _are_series_on_one_index(sides: list[Any]) -> bool:
    """pandas pairs those by position, even if a key repeats."""
    are_series = bool(sides) and all(type(side).__name__ == "Series" and hasattr(side, "index") for side in sides)
    return are_series and all(side.index.equals(sides[0].index) for side in sides)


def _to_data(name: str, value: Any) -> Data:
    if isinstance(value, (str, os.PathLike)):
        return Paths((os.fsdecode(value),))
    # A list of strings is labels, except where only files make sense.
    path_types = (str, os.PathLike) if name == "matrix" else os.PathLike
    if isinstance(value, (list, tuple)) and value and isinstance(value[0], path_types):
        return Paths(tuple(map(os.fsdecode, value)))
    if isinstance(value, list) and _names_files(value):
        raise InputError(f"{name} lists files as strings, which would be scored as labels. Give pathlib.Path objects.")
    return InMemory(name, getattr(value, "held_cells", value))


def _names_files(values: list[Any]) -> bool:
    start = values[:1000]
    if not start or not all(isinstance(value, str) and os.path.isfile(value) for value in start[:3]):  # noqa: PTH113
        return False
    return len(set(start)) == len(start)
