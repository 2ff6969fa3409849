from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]

def expected_information(
    cluster_sizes: Array, cluster_repeats: Array, class_sizes: Array, class_repeats: Array, total: int
) -> float: ...
