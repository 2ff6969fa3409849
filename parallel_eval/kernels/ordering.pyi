from typing import Any

from numpy.typing import NDArray

_Array = NDArray[Any]

def byte_order(data: _Array, spans: _Array) -> _Array: ...
