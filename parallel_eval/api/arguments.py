"""What each keyword of `evaluate` takes, and its value in the form that the command line gives."""

from __future__ import annotations

import operator
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from parallel_eval.data.wording import printable, quoted
from parallel_eval.errors import InputError
from parallel_eval.request.outputs import TABLES_IN_MEMORY

PathLike: TypeAlias = str | os.PathLike[str]
ColumnName: TypeAlias = str | int
MissingLabels: TypeAlias = str | int | Sequence[str | int]

_BOOLEANS, _FLOATS, _INTEGERS = (bool, np.bool_), (float, np.floating), (int, np.integer)


class ValueType(NamedTuple):
    description: str
    convert: Callable[[Any], Any]  # raises TypeError for anything else
    takes_several: bool = False


def _only(types: Any, value: Any) -> Any:
    if not isinstance(value, types):
        raise TypeError
    return value


def _switch(value: Any) -> bool:
    return bool(_only(_BOOLEANS, value))


def _text(value: Any) -> str:
    return str(_only(str, value))


def _whole_number(value: Any) -> int:
    if isinstance(value, _BOOLEANS):
        raise TypeError
    return int(value) if isinstance(value, _FLOATS) and value.is_integer() else operator.index(value)


def _number(value: Any) -> float:
    return float(value if isinstance(value, _FLOATS) else _whole_number(value))


def _text_or_number(value: Any) -> str | int:
    return _text(value) if isinstance(value, str) else _whole_number(value)


def _column(value: Any) -> str:
    return str(_text_or_number(value))


def _label(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    if isinstance(value, str):
        return str.__str__(value)  # the text of a member of an enumeration, and not its name
    if isinstance(value, (*_FLOATS, *_INTEGERS)) and not isinstance(value, bool) and float(value).is_integer():
        return str(int(value))
    return str(_only((*_BOOLEANS, *_FLOATS, type(None)), value))


def _path_or_switch(value: Any) -> str | bool:
    return bool(value) if isinstance(value, _BOOLEANS) else os.fsdecode(value)


SWITCH = ValueType("True or False", _switch)
_TEXT = ValueType("a string", _text)
_WHOLE_NUMBER = ValueType("a whole number", _whole_number)
_NUMBERS = ValueType("a number, or a list of them", _number, takes_several=True)
_PATH = ValueType("a path", os.fsdecode)
_COLUMN = ValueType("a column's name or number", _column)
_COLUMNS = ValueType("a column's name or number, or a list of them", _column, takes_several=True)
_WHOLE_NUMBERS = ValueType("a whole number, or a list of them", _whole_number, takes_several=True)

_OF_EACH_SIDE = {
    **dict.fromkeys(("id", "label", "ends"), _COLUMNS),
    **dict.fromkeys(("score", "distance"), _COLUMN),
    **dict.fromkeys(("format", "separator", "lineage_separator", "split"), _TEXT),
    "header": SWITCH,
    "missing": ValueType("a label, or a list of them", _label, takes_several=True),
}
# All keywords but the inputs and the communicator.
VALUE_TYPES: dict[str, ValueType] = {
    **{f"{side}_{name}": value_type for side in ("clustered", "gold") for name, value_type in _OF_EACH_SIDE.items()},
    **dict.fromkeys(("by_row", "levels", "keep_ties", "overlap", "two_sources"), SWITCH),
    **dict.fromkeys(("trim_ids", "duplicates", "unclustered", "cut_weights", "root", "universe"), _TEXT),
    **dict.fromkeys(("error_bars", "keyword", "gold_sample", "images"), _TEXT),
    **dict.fromkeys(("unclustered_count", "min_length", "shift_ids", "threads"), _WHOLE_NUMBER),
    **dict.fromkeys(("clustered_depth", "gold_draws"), _WHOLE_NUMBER),
    **dict.fromkeys(("gold_depth", "cuts"), _WHOLE_NUMBERS),
    **dict.fromkeys(("thresholds", "cut_heights", "min_completeness", "max_contamination"), _NUMBERS),
    **dict.fromkeys(("weight", "by"), _COLUMN),
    **dict.fromkeys(("curve", "save_matrix", "report", "remove_genomes", "scratch"), _PATH),
    **dict.fromkeys(map(str, TABLES_IN_MEMORY), ValueType("a path, or True", _path_or_switch)),
    "output": ValueType("a path, or a list of them", os.fsdecode, takes_several=True),
    "filter": ValueType("a number", _number),
    "name": ValueType("a string, or a list of them", _text, takes_several=True),
    "background": ValueType('a whole number, or "none"', _column),
    "indices": ValueType("an index's name, or a list of them", _text, takes_several=True),
    "memory": ValueType('a number of bytes, or a size such as "4G"', _text_or_number),
}


def option_value(keyword: str, value: Any) -> Any:
    """Refuses a value of the wrong type, which might else pass for another: "no" is true."""
    value_type = VALUE_TYPES[keyword]
    if not value_type.takes_several:
        return _converted(keyword, value_type, value)
    is_several = isinstance(value, Iterable) and not isinstance(value, (str, bytes, Mapping))
    if isinstance(value, np.ndarray):
        value = value.reshape(-1)
    values = tuple(_converted(keyword, value_type, each) for each in (value if is_several else [value]))
    has_commas = keyword == "indices" or (keyword.endswith("_ends") and len(values) == 1)
    return tuple(",".join(values).split(",")) if has_commas else values


def _converted(keyword: str, value_type: ValueType, value: Any) -> Any:
    try:
        return value_type.convert(value)
    except TypeError:
        raise wrong_type(keyword, value_type.description, value) from None


def wrong_type(keyword: str, wanted: str, value: Any) -> InputError:
    if isinstance(value, str):
        given = quoted(value)
    elif isinstance(value, (*_BOOLEANS, *_FLOATS, *_INTEGERS)):
        given = printable(str(value))
    else:
        given = f"a value of type {printable(type(value).__name__)}"
    hint = " The weights themselves go in `weights`." if keyword == "weight" else ""
    return InputError(f"`{keyword}` takes {wanted}, not {given}.{hint}")
