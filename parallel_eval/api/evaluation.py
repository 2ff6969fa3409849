"""The library's entry: the same run as the command's, on files or on Python objects."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, TypeVar

from parallel_eval import pipeline
from parallel_eval.errors import InputError
from parallel_eval.request.options import Data, InMemory, Options, Side
from parallel_eval.results.result import Result
from parallel_eval.runtime.ranks.base import Ranks

T = TypeVar("T")
PathLike = str | os.PathLike[str]
ColumnName = str | int


def evaluate(
    *,
    clustered: Any = None,
    goldstandard: Any = None,
    clusterings: dict[str, Any] | None = None,
    tree: Any = None,
    matrix: Any = None,
    weights: Any = None,
    weight: ColumnName | None = None,
    clustered_id: ColumnName | None = None,
    clustered_label: ColumnName | Sequence[ColumnName] | None = None,
    clustered_format: str | None = None,
    clustered_header: bool | None = None,
    clustered_separator: str | None = None,
    clustered_missing: str | int | Sequence[str | int] = (),
    clustered_depth: int | None = None,
    gold_id: ColumnName | None = None,
    gold_label: ColumnName | None = None,
    gold_format: str | None = None,
    gold_header: bool | None = None,
    gold_separator: str | None = None,
    gold_missing: str | int | Sequence[str | int] = (),
    gold_depth: int | None = None,
    by_row: bool = False,
    trim_ids: str | None = None,
    duplicates: Literal["error", "drop"] = "error",
    unclustered: Literal["drop", "singletons", "one-cluster"] = "drop",
    unclustered_count: int = 0,
    min_length: int = 0,
    indices: str | Sequence[str] | None = None,
    levels: bool = False,
    cuts: int | Sequence[int] = (),
    cut_heights: float | Sequence[float] = (),
    keep_ties: bool = False,
    cut_weights: Literal["log", "uniform"] = "log",
    output: PathLike | None = None,
    per_cluster: PathLike | None = None,
    per_class: PathLike | None = None,
    curve: PathLike | None = None,
    save_matrix: PathLike | None = None,
    report: PathLike | None = None,
    memory: str | int | None = None,
    scratch: PathLike | None = None,
    comm: Any = None,
) -> Result:
    """Scores a clustering, several `clusterings` by name, a `tree` or a `matrix`.

    A side is a path, a list of pathlib paths (shards), a sequence or array (paired by row), a mapping or pandas
    Series (paired by key), or an Arrow, pandas or Polars table. The other arguments are the command's options.

    With `comm`, an mpi4py communicator, all its ranks call this. Each passes the objects that it holds, or the
    same paths, and all get the result. Bad input raises InputError, and a full disk or the like Failure.
    """

    def options() -> Options:
        if clusterings is not None and not hasattr(clusterings, "items"):
            raise InputError("clusterings takes a mapping from each clustering's name to its labels.")
        named = {} if clusterings is None else dict(clusterings.items())
        named = named if clustered is None else {"clustered": clustered, **named}
        return Options(
            clustered=tuple(to_data(str(name), value) for name, value in named.items()),
            goldstandard=_optional(goldstandard, lambda value: to_data("goldstandard", value)),
            tree=_optional(tree, lambda value: to_data("tree", value)),
            matrix=_optional(matrix, lambda value: to_data("matrix", value)),
            weights=_optional(weights, lambda value: to_data("weights", value)),
            clustered_side=to_side(
                "clustered", clustered_id, clustered_label, clustered_format, clustered_header, clustered_separator,
                clustered_missing, clustered_depth,
            ),
            gold_side=to_side(
                "gold", gold_id, gold_label, gold_format, gold_header, gold_separator, gold_missing, gold_depth
            ),
            weight=_optional(weight, str),
            min_length=min_length,
            by_row=by_row or (comm is None and have_one_index(*named.values(), goldstandard, weights)),
            trim_ids=trim_ids,
            unclustered=unclustered,
            unclustered_count=unclustered_count,
            duplicates=duplicates,
            indices=_optional(indices, lambda names: tuple(",".join(_several(names, str)).split(","))),
            levels=levels,
            cuts=_several(cuts, int),
            cut_heights=_several(cut_heights, float),
            keep_ties=keep_ties,
            cut_weights=cut_weights,
            output=_optional(output, os.fsdecode),
            per_cluster=_optional(per_cluster, os.fsdecode),
            per_class=_optional(per_class, os.fsdecode),
            curve=_optional(curve, os.fsdecode),
            save_matrix=_optional(save_matrix, os.fsdecode),
            report=_optional(report, os.fsdecode),
            memory=memory,
            scratch=_optional(scratch, os.fsdecode),
        )  # fmt: skip

    ranks = Ranks()
    if comm is not None:
        from parallel_eval.runtime.ranks.mpi import MpiRanks

        ranks = MpiRanks(comm)
    try:
        result = ranks.broadcast(pipeline.run(ranks, options()))
    except Exception as error:
        ranks.fail(error)
    finally:
        ranks.close()
    assert result is not None
    return result


def have_one_index(*sides: Any) -> bool:
    """Whether all are pandas Series on equal indexes. pandas pairs those by position, even if a key repeats."""
    given = [side for side in sides if side is not None]
    are_series = all(type(side).__name__ == "Series" and hasattr(side, "index") for side in given)
    return are_series and all(side.index.equals(given[0].index) for side in given)


def _optional(value: Any, convert: Callable[[Any], T]) -> T | None:
    return None if value is None else convert(value)


def _several(value: Any, convert: Callable[[Any], T]) -> tuple[T, ...]:
    return tuple(map(convert, value if isinstance(value, Iterable) and not isinstance(value, str) else [value]))


def to_data(name: str, value: Any) -> Data:
    if isinstance(value, (str, os.PathLike)):
        return (os.fsdecode(value),)
    # A list of strings is labels, except where only files make sense.
    paths = (str, os.PathLike) if name == "matrix" else os.PathLike
    if isinstance(value, (list, tuple)) and value and isinstance(value[0], paths):
        return tuple(map(os.fsdecode, value))
    is_text = isinstance(value, list) and value and all(isinstance(item, str) for item in value[:3])
    if is_text and all(map(os.path.isfile, value[:3])) and len(set(value[:1000])) == len(value[:1000]):
        raise InputError(f"{name} lists files as strings, which would be scored as labels. Give pathlib.Path objects.")
    return InMemory(name, getattr(value, "held_cells", value))


def to_side(
    role: str,
    id_column: Any = None,
    labels: Any = None,
    kind: str | None = None,
    header: bool | None = None,
    separator: str | None = None,
    missing: Any = (),
    depth: int | None = None,
) -> Side:
    return Side(
        role,
        id=_optional(id_column, str),
        labels=(None,) if labels is None else _several(labels, str),
        format=kind,
        header=header,
        separator=separator,
        missing=_several(
            missing, lambda value: str(value).removesuffix(".0") if isinstance(value, float) else str(value)
        ),
        depth=depth,
    )
