from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]

def route(records: Array, codes: Array | None, outbox: Array, ranks: int) -> Array: ...
def scatter(records: Array, area: Array, filled: Array, key_word: int, multiplier: int) -> tuple[int, list[int]]: ...

class Join:
    count: int
    keys: Array
    classes: Array
    clusters: Array
    weights: Array | None
    conflicts: list[int]
    def __init__(self, weighted: bool, allocate: Any) -> None: ...
    def clear(self) -> None: ...
    def add(self, records: Array, side: int) -> None: ...
    def one_sided(self, in_gold: bool, below: int) -> Array: ...
