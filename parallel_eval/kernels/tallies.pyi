from typing import Any

from numpy.typing import NDArray

_Array = NDArray[Any]

DIGIT_BITS: int
MOST_TERMS: int

def digit_sums(values: _Array) -> tuple[int, int, int] | None: ...
def number_rows(rows: _Array) -> tuple[_Array, _Array]: ...
