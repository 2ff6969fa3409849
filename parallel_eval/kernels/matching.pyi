from typing import Any

from numpy.typing import NDArray

_Array = NDArray[Any]

def best_matching(starts: _Array, columns: _Array, weights: _Array, column_count: int) -> int: ...
