from typing import Any

from numpy.typing import NDArray

_Array = NDArray[Any]

def match_clusters(
    block: _Array,
    measure: int,
    clusters: _Array,
    entropy: _Array,
    class_sizes: _Array,
    class_text: _Array,
    class_spans: _Array,
) -> None: ...
def match_classes(
    block: _Array, measure: int, classes: _Array, cluster_text: _Array, cluster_spans: _Array
) -> None: ...
