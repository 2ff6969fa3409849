from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]

class Fold:
    def __init__(self, measure: int, mode: str) -> None: ...
    def add_rows(self, block: Array) -> None: ...
    def add_columns(self, block: Array) -> None: ...
    def finish(self) -> dict[str, Any]: ...

def add_matches(
    block: Array,
    measure: int,
    clusters: Array,
    classes: Array,
    entropy: Array,
    cluster_order: Array,
    class_order: Array,
) -> None: ...
