from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]

class Sweep:
    def __init__(self, parent: Array, height: Array, leaf_class: Array, class_size: Array) -> None: ...
    def next_cuts(self, most: int) -> tuple[Array, Array]: ...
    def totals(self) -> tuple[float, Array]: ...
