from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]

def best_matching(starts: Array, columns: Array, weights: Array, column_count: int) -> int: ...
