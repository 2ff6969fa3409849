from typing import Any

from numpy.typing import NDArray
from typing_extensions import disjoint_base

_Array = NDArray[Any]

@disjoint_base
class Margin: ...

@disjoint_base
class Fold:
    def __init__(self, measure: int, mode: str) -> None: ...
    def add_rows(self, block: _Array) -> None: ...
    def add_columns(self, block: _Array) -> None: ...
    def finish(self) -> dict[str, Any]: ...

def add_matches(
    block: _Array,
    measure: int,
    clusters: _Array,
    classes: _Array,
    entropy: _Array,
    cluster_order: _Array,
    class_order: _Array,
) -> None: ...
