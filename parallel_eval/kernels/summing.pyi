from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

_Array = NDArray[Any]

def transposed(block: _Array, measure: int) -> _Array: ...

@disjoint_base
class CellSum:
    def __init__(self, width: int, allocate: Callable[[tuple[int, ...], type[np.generic]], _Array]) -> None: ...
    def add(self, parts: _Array) -> None: ...
    def append(self, cells: _Array) -> None: ...
    def take(self) -> _Array: ...
