"""The options as the command or the library received them, before they are parsed into a request."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from enum import StrEnum
from typing import Any, TypeVar

from parallel_eval.data.wording import quoted, shown_path
from parallel_eval.errors import InputError
from parallel_eval.request.inputs import InMemory, Paths, Role

Choice = TypeVar("Choice", bound=StrEnum)

SIDE_OPTIONS = (
    *("id", "label", "format", "header", "separator", "missing", "depth", "lineage_separator", "split"),
    *("ends", "score", "distance"),
)
_ONE_OR_SEVERAL = ("output", "clustered_id", "gold_id", "gold_depth")  # recorded as a list only if there are several
_FOUND_BY_THE_LIBRARY = ("share_index", "indexes_differ")  # facts about pandas objects, and no options
_BYTE_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "blank": " ", "blanks": " ", "comma": ",", "semicolon": ";"}
# The values that say no more than leaving the option out, besides None and an empty tuple.
_DEFAULTS = {
    "min_length": 0,
    "filter": 0,
    "unclustered": "drop",
    "unclustered_count": 0,
    "duplicates": "error",
    "levels": False,
    "overlap": False,
    "keep_ties": False,
    "two_sources": False,
    "cut_weights": "log",
    "per_cluster": False,
    "per_class": False,
    "per_object": False,
}


def flag(keyword: str) -> str:
    return "--" + keyword.replace("_", "-")


def one_byte(text: str, option: str) -> bytes:
    """The value of an option that takes a character."""
    value = os.fsencode(_BYTE_NAMES.get(text, text))
    if len(value) != 1 or value in b'"\r\n':
        raise InputError(f"{option} takes one ASCII character, or tab or space, not {quoted(text)}.")
    return value


class Options:
    """Values by keyword, without those that say no more than leaving the option out."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._given = {keyword: value for keyword, value in values.items() if not _is_default(keyword, value)}

    def __contains__(self, keyword: str) -> bool:
        return keyword in self._given

    def value(self, keyword: str) -> Any:
        """The option's value, or its default, or None."""
        return self._given.get(keyword, _DEFAULTS.get(keyword))

    def values(self, keyword: str) -> tuple[Any, ...]:
        """The values of an option that may have several."""
        return self.value(keyword) or ()

    def choice(self, keyword: str, choices: type[Choice]) -> Choice:
        value = self.value(keyword)
        if value not in list(choices):
            raise InputError(f"{flag(keyword)} takes one of {', '.join(choices)}.")
        return choices(value)

    def keywords(self) -> list[str]:
        """Of the options that the user gave."""
        return [keyword for keyword in self._given if keyword not in _FOUND_BY_THE_LIBRARY]

    def record(self) -> dict[str, Any]:
        """The options as JSON can hold them, with those of each side together."""
        record = {keyword: _plain(self._given[keyword]) for keyword in self.keywords()}
        for keyword in _ONE_OR_SEVERAL:
            if len(record.get(keyword, ())) == 1:
                (record[keyword],) = record[keyword]
        for role in (Role.CLUSTERING, Role.GOLD):
            for name in SIDE_OPTIONS:
                if f"{role}_{name}" in record:
                    side = record.setdefault(f"{role}_side", {})
                    side["labels" if name == "label" else name] = record.pop(f"{role}_{name}")
        return record


def _is_default(keyword: str, value: Any) -> bool:
    return bool(value is None or value == _DEFAULTS.get(keyword, ()))


def _plain(value: Any) -> Any:
    if isinstance(value, InMemory):
        return value.name
    if isinstance(value, Paths):
        return _plain(value.paths)
    if isinstance(value, dict):
        return {keyword: _plain(setting) for keyword, setting in value.items()}
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and math.isinf(value):
        return str(value)
    if isinstance(value, str):
        return shown_path(value)
    return value


def one_byte_or_blanks(text: str, option: str) -> bytes:
    """As `one_byte`, but a space stands for the tab too."""
    value = one_byte(text, option)
    return b" \t" if value == b" " else value
