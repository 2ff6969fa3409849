"""From the options of a command line, in the order in which they were typed, to a request."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from parallel_eval.errors import InputError
from parallel_eval.request.inputs import Paths
from parallel_eval.request.kinds import Request
from parallel_eval.request.options import flag
from parallel_eval.request.parse import parse_request

_INPUTS = ("clustered", "goldstandard", "tree", "gold_tree", "matrix", "weights")
_SWITCHES = ("by_row", "levels", "keep_ties", "overlap", "two_sources")
_LISTS = (
    *("indices", "cuts", "cut_heights", "min_completeness", "max_contamination"),
    *("thresholds", "clustered_ends", "gold_ends"),
)
_REPEATABLE = (
    *("clustered", "clustered_id", "clustered_label", "clustered_missing"),
    *("gold_id", "gold_label", "gold_missing", "gold_depth", "output"),
)


class Use(NamedTuple):
    keyword: str
    value: Any


def to_request(uses: list[Use]) -> Request:
    """If a --clustered-… option stands between two -c, each such option belongs to the -c before it."""
    names = _names(uses)
    uses = [use for use in uses if use.keyword != "name"]
    after_each: list[list[Use]] = [[]]  # the first list is for those before any -c
    for use in uses:
        if use.keyword == "clustered":
            after_each.append([])
        elif _is_of_a_clustering(use):
            after_each[-1].append(use)
    before_all, *after_each = after_each
    if not any(after_each[:-1]):
        return parse_request(_gathered(uses) | names)
    if before_all:
        raise InputError(
            f"{flag(before_all[0].keyword)} stands before the first -c, but another such option stands between two, "
            "so that each belongs to the -c before it. Put it after each -c that it is for."
        )
    shared = _gathered(use for use in uses if not _is_of_a_clustering(use))
    return parse_request(shared | names | {"each_clustered": tuple(map(_gathered, after_each))})


def _names(uses: list[Use]) -> dict[str, Any]:
    """A --name always belongs to the -c before it, and has no say in where the other options belong."""
    names: list[str | None] = []
    for use in uses:
        if use.keyword == "clustered":
            names.append(None)
        elif use.keyword == "name":
            if not names or names[-1] is not None:
                raise InputError("--name names the -c before it. Put one after each -c that it is for.")
            names[-1] = use.value
    return {"name": tuple(names)} if any(name is not None for name in names) else {}


def _is_of_a_clustering(use: Use) -> bool:
    return use.keyword.startswith("clustered_")


def _gathered(uses: Iterable[Use]) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for use in uses:
        keyword, value = use.keyword, _value(use)
        if keyword in _LISTS:
            options[keyword] = (*options.get(keyword, ()), *value)
        elif keyword in _REPEATABLE:
            options[keyword] = (*options.get(keyword, ()), value)
        elif keyword in options and keyword not in _SWITCHES:
            raise given_twice(keyword)
        else:
            options[keyword] = value
    return options


def _value(use: Use) -> Any:
    if use.keyword in _INPUTS:
        return Paths(tuple(use.value))
    if use.keyword in _SWITCHES:
        return True
    return use.value == "yes" if use.keyword.endswith("_header") else use.value


def given_twice(keyword: str) -> InputError:
    remedy = "List all of its files after one." if keyword in _INPUTS else "Keep the one that you mean."
    return InputError(f"{flag(keyword)} is given twice. {remedy}")
