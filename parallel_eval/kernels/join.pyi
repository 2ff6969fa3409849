from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

_Array = NDArray[Any]

@disjoint_base
class Join:
    count: int
    keys: _Array
    classes: _Array
    clusters: _Array
    weights: _Array | None
    places: _Array | None
    conflicts: list[int]
    def __init__(
        self, weighted: bool, allocate: Callable[[tuple[int, ...], type[np.generic]], _Array], with_places: bool
    ) -> None: ...
    def clear(self) -> None: ...
    def add(self, records: _Array, side: int) -> None: ...
    def find(self, records: _Array) -> list[tuple[int, int]]: ...
    def entries_of(self, records: _Array) -> _Array: ...
    def one_sided(self, in_gold: bool, below: int) -> _Array: ...
