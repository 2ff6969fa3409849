"""Rows of scores as a pandas frame."""

from __future__ import annotations

from typing import Any

_TEXT_COLUMNS = ("name", "sample")
_LARGEST_INT64 = 2**63 - 1


def rows_as_frame(rows: list[dict[str, Any]]) -> Any:
    """Names stay text, counts stay exact at any size, and what is undefined is NaN."""
    import pandas as pd

    def column(key: str) -> Any:
        values = [row.get(key) for row in rows]
        if key in _TEXT_COLUMNS or any(isinstance(value, int) and value > _LARGEST_INT64 for value in values):
            return pd.Series(values, dtype=object)
        return pd.Series(values, dtype=float if all(value is None for value in values) else None)

    return pd.DataFrame({key: column(key) for key in dict.fromkeys(key for row in rows for key in row)})
