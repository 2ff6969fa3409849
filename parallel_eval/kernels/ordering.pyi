from typing import Any

from numpy.typing import NDArray

_Array = NDArray[Any]

def sort_ranks(data: _Array, spans: _Array) -> _Array: ...
