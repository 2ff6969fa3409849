"""The library's side of errors and warnings. The stages word them for the command; here flags become keywords."""

from __future__ import annotations

import inspect
import os
import re
import warnings
from collections.abc import Iterator, Mapping
from traceback import clear_frames
from types import TracebackType
from typing import Any

from parallel_eval.api.arguments import SWITCH, VALUE_TYPES
from parallel_eval.api.values import INPUTS
from parallel_eval.data.wording import shown_path
from parallel_eval.errors import Failure, InputWarning
from parallel_eval.read.registry import LABEL_FORMATS
from parallel_eval.request.kinds import CutWeights, Duplicates, Root, Unclustered
from parallel_eval.request.options import flag
from parallel_eval.request.sampling import Design

_KEYWORDS = {flag(keyword): keyword for keyword in (*INPUTS, *VALUE_TYPES)}
_KEYWORDS |= {"-c": "clustered", "-g": "goldstandard", "-o": "output"}
# Where the library's way is not the flag's keyword.
_PHRASES = {
    "repeat -c": "give `clusterings`",
    "Repeat -c": "Give `clusterings`",
    "after one -c": "listed in `clustered`",
    "yes or no": "True or False",
    "--help": "help(evaluate)",
}
_VERBS = {"repeat ": "give a list as ", "Repeat ": "Give a list as "}
_TRUTHS = {"yes": "True", "no": "False"}
_KEYWORD_VALUES = ("none", "tab", "space", "uniprot", "all")
_WORDS = (*LABEL_FORMATS, *CutWeights, *Design, *Duplicates, *Root, *Unclustered, *_KEYWORD_VALUES)

_START, _END = r"(?<![^\s(])", r"(?![\w-]|\.\w)"
_QUOTED = r"'.*?'(?!\w)"
_COLUMN_LIST = r"Its columns are .*?(?:\.\s|$)"
_VALUE = "|".join([r"-?\d+(?:\.\d+)?[KMGT]?", _QUOTED, *_TRUTHS, *_WORDS])
_OPTION = rf"(?P<verb>{'|'.join(_VERBS)})?(?P<flag>{'|'.join(_KEYWORDS)}){_END}(?: (?P<value>{_VALUE}){_END})?"
_FLAGS = rf"{_START}(?:(?P<phrase>{'|'.join(_PHRASES)}){_END}|{_OPTION})"
_MOST_PATHS_IN_A_LIST = 10_000


class Messages:
    """Surrounds a call of the library: rewords its error, or else rewords its warnings and raises them."""

    def __init__(self, keywords: Mapping[str, Any]) -> None:
        self._keywords = keywords
        self.warnings: list[str] = []  # for the call to fill

    def __enter__(self) -> Messages:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        if isinstance(error, Failure):
            error.args = (self._reworded(str(error)),)
            # Or the error would hold the run's arrays and scratch files for as long as a notebook keeps it.
            clear_frames(traceback)
        elif error is None:
            self.warnings = list(map(self._reworded, self.warnings))
            for warning in dict.fromkeys(self.warnings):
                warn(warning)

    def _reworded(self, message: str) -> str:
        """What is the user's stays as it is: quoted text, the names of columns, and the paths and names given."""
        given = {shown for text in _given_texts(self._keywords) for shown in (text, shown_path(text))}
        like_flags = sorted((text for text in given if re.search(_FLAGS, text)), key=len, reverse=True)
        kept = "|".join([*map(re.escape, like_flags), _START + _QUOTED, _COLUMN_LIST])
        return re.sub(f"(?P<kept>{kept})|{_FLAGS}", _in_keywords, message)


def _in_keywords(match: re.Match[str]) -> str:
    if match["kept"]:
        return match["kept"]
    if match["phrase"]:
        return _PHRASES[match["phrase"]]
    keyword, value = _KEYWORDS[match["flag"]], match["value"]
    verb = _VERBS.get(match["verb"], "")
    is_switch = VALUE_TYPES.get(keyword) is SWITCH
    if is_switch and value in _TRUTHS:
        return f"{verb}`{keyword}={_TRUTHS[value]}`"
    if is_switch or value is None or value in _TRUTHS:
        # The flags of the headers take yes or no; the other switches are set by naming them.
        setting = "=True" if is_switch and not keyword.endswith("_header") else ""
        return f"{verb}`{keyword}{setting}`" + (f" {value}" if value else "")
    is_literal = re.fullmatch(r"'.*|[-\d.]+", value)
    return f"{verb}`{keyword}={value if is_literal else repr(value)}`"


def _given_texts(keywords: Mapping[str, Any]) -> Iterator[str]:
    clusterings = keywords.get("clusterings")
    values = list(keywords.values())
    if isinstance(clusterings, Mapping):
        values += [*map(str, clusterings), *clusterings.values()]
    for value in values:
        for each in value[:_MOST_PATHS_IN_A_LIST] if isinstance(value, (list, tuple)) else [value]:
            if isinstance(each, (str, os.PathLike)):
                yield os.fsdecode(each)


def warn(message: str) -> None:
    """The warning points at the line that called the library."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").partition(".")[0] == "parallel_eval":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, InputWarning, stacklevel=level)
