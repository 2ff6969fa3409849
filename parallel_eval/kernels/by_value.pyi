from typing import Any

from numpy.typing import NDArray

_Array = NDArray[Any]

def count_values(
    clusters: _Array, classes: _Array, low: _Array, high: _Array, first_cluster: int, first_class: int
) -> int: ...
def counted_values(low: _Array, high: _Array, first_row: int, stop_row: int) -> _Array: ...
