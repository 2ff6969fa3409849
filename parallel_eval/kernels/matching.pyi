from typing import Any

from numpy.typing import NDArray

_Array = NDArray[Any]

def best_matching(first_rows: _Array, starts: _Array, columns: _Array, weights: _Array) -> int: ...
