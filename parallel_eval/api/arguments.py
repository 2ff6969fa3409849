"""What each keyword of `evaluate` takes, and its value in the form that the command line gives."""

from __future__ import annotations

import operator
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from parallel_eval.data.wording import printable, quoted
from parallel_eval.errors import InputError
from parallel_eval.request.outputs import TABLES_IN_MEMORY, Output

PathLike: TypeAlias = str | os.PathLike[str]
ColumnName: TypeAlias = str | int
MissingLabels: TypeAlias = str | int | Sequence[str | int]

_BOOLEANS, _FLOATS, _INTEGERS = (bool, np.bool_), (float, np.floating), (int, np.integer)


class Kind(NamedTuple):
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


SWITCH = Kind("True or False", _switch)
_TEXT = Kind("a string", _text)
_WHOLE_NUMBER = Kind("a whole number", _whole_number)
_NUMBERS = Kind("a number, or a list of them", _number, takes_several=True)
_PATH = Kind("a path", os.fsdecode)
_COLUMN = Kind("a column's name or number", _column)
_COLUMNS = Kind("a column's name or number, or a list of them", _column, takes_several=True)

_OF_EACH_SIDE = {
    "id": _COLUMNS,
    "label": _COLUMNS,
    "ends": _COLUMNS,
    **dict.fromkeys(("score", "distance"), _COLUMN),
    "header": SWITCH,
    "missing": Kind("a label, or a list of them", _label, takes_several=True),
    "depth": _WHOLE_NUMBER,
    **dict.fromkeys(("format", "separator", "lineage_separator", "split"), _TEXT),
}
# All keywords but the inputs and the communicator.
KINDS: dict[str, Kind] = {
    **{f"{side}_{name}": kind for side in ("clustered", "gold") for name, kind in _OF_EACH_SIDE.items()},
    **dict.fromkeys(("by_row", "levels", "keep_ties", "overlap", "two_sources"), SWITCH),
    **dict.fromkeys(("trim_ids", "duplicates", "unclustered", "cut_weights", "root", "universe"), _TEXT),
    "error_bars": _TEXT,
    **dict.fromkeys(("unclustered_count", "min_length", "shift_ids", "threads"), _WHOLE_NUMBER),
    **dict.fromkeys((*map(str, Output), "scratch"), _PATH),
    **dict.fromkeys(map(str, TABLES_IN_MEMORY), Kind("a path, or True", _path_or_switch)),
    "output": Kind("a path, or a list of them", os.fsdecode, takes_several=True),
    "weight": _COLUMN,
    "thresholds": Kind("a number, or a list of them", _number, takes_several=True),
    "by": _COLUMN,
    "filter": Kind("a number", _number),
    "remove_genomes": _PATH,
    "keyword": _TEXT,
    **dict.fromkeys(("min_completeness", "max_contamination"), _NUMBERS),
    "gold_sample": _TEXT,
    "gold_draws": _WHOLE_NUMBER,
    "name": Kind("a string, or a list of them", _text, takes_several=True),
    "gold_depth": Kind("a whole number, or a list of them", _whole_number, takes_several=True),
    "images": _TEXT,
    "background": Kind('a whole number, or "none"', _column),
    "indices": Kind("an index's name, or a list of them", _text, takes_several=True),
    "cuts": Kind("a whole number, or a list of them", _whole_number, takes_several=True),
    "cut_heights": _NUMBERS,
    "memory": Kind('a number of bytes, or a size such as "4G"', _text_or_number),
}


def option_value(keyword: str, value: Any) -> Any:
    """Refuses a value of the wrong type, which might else pass for another: "no" is true."""
    kind = KINDS[keyword]
    if not kind.takes_several:
        return _converted(keyword, kind, value)
    is_several = isinstance(value, Iterable) and not isinstance(value, (str, bytes, Mapping))
    if isinstance(value, np.ndarray):
        value = value.reshape(-1)
    values = tuple(_converted(keyword, kind, each) for each in (value if is_several else [value]))
    has_commas = keyword == "indices" or (keyword.endswith("_ends") and len(values) == 1)
    return tuple(",".join(values).split(",")) if has_commas else values


def _converted(keyword: str, kind: Kind, value: Any) -> Any:
    try:
        return kind.convert(value)
    except TypeError:
        raise wrong_type(keyword, kind.description, value) from None


def wrong_type(keyword: str, wanted: str, value: Any) -> InputError:
    if isinstance(value, str):
        given = quoted(value)
    elif isinstance(value, (*_BOOLEANS, *_FLOATS, *_INTEGERS)):
        given = printable(str(value))
    else:
        given = f"a value of type {printable(type(value).__name__)}"
    hint = " The weights themselves go in `weights`." if keyword == "weight" else ""
    return InputError(f"`{keyword}` takes {wanted}, not {given}.{hint}")
