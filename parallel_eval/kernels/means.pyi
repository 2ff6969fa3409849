from typing import Any

from numpy.typing import NDArray

def weighted_sum(values: NDArray[Any], weights: NDArray[Any]) -> float: ...
