from typing import Any

from numpy.typing import NDArray
from typing_extensions import disjoint_base

_Array = NDArray[Any]

@disjoint_base
class Sweep:
    def __init__(self, parent: _Array, height: _Array, leaf_class: _Array, class_size: _Array) -> None: ...
    def next_cuts(self, most: int) -> tuple[_Array, _Array]: ...
    def totals(self) -> tuple[float, _Array]: ...
