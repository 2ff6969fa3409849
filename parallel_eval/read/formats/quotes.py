"""Whether a chunk starts inside a quoted field, which only the text before it can tell.

Each chunk is run through a small state machine from both possible starts; the master then chains the outcomes.
"""

from __future__ import annotations

from functools import cache

import numpy as np

from parallel_eval.data.columns import Array
from parallel_eval.kernels.scanner import follow_states
from parallel_eval.read.io.window import Window

_ROW_START, _FIELD_START, _BARE, _QUOTED, _AFTER_QUOTE, _COMMENT = range(6)


@cache
def _moves(separator: bytes) -> Array:
    """The next state for each state and byte; it mirrors TableScanner.parse."""
    moves = np.full((6, 256), _BARE, np.uint8)
    starts = [_ROW_START, _FIELD_START]
    moves[np.ix_(starts, list(b" \t"))] = _FIELD_START
    for byte in b" \t" if separator == b" " else separator:
        moves[:, byte] = _FIELD_START
    moves[_ROW_START, ord("#")] = moves[_COMMENT] = _COMMENT
    moves[:, list(b"\r\n")] = _ROW_START
    moves[[*starts, _AFTER_QUOTE], ord('"')] = moves[_QUOTED] = _QUOTED
    moves[_QUOTED, ord('"')] = _AFTER_QUOTE
    return moves


def _finish_line(window: Window, moves: Array, states: tuple[int, int]) -> tuple[int, int]:
    for piece in window.line_pieces():
        states = follow_states(moves, piece, *states)
    return follow_states(moves, b"\n", *states)


def ends_in_quotes(window: Window, separator: bytes) -> tuple[bool, bool]:
    """Whether the chunk's last line ends inside quotes, if its first starts outside them, and if inside."""
    moves, states = _moves(separator), (_ROW_START, _QUOTED)
    if window.position <= window.limit:
        while True:
            stop = min(window.end, window.limit)
            states = follow_states(moves, window.data[window.position : stop], *states)
            window.position = stop
            if stop == window.limit or window.at_end:
                break
            window.refill()
        states = _finish_line(window, moves, states)
    return states[0] == _QUOTED, states[1] == _QUOTED


def skip_open_row(window: Window, separator: bytes) -> None:
    """Passes the rest of a row whose quoted field began in an earlier chunk."""
    state = _QUOTED
    while (
        state == _QUOTED and window.position <= window.limit and not (window.at_end and window.position == window.end)
    ):
        state, _ = _finish_line(window, _moves(separator), (state, state))
