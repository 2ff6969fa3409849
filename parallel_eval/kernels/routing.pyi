from typing import Any

from numpy.typing import NDArray

_Array = NDArray[Any]

def route(records: _Array, codes: _Array | None, outbox: _Array, ranks: int) -> _Array: ...
def scatter(records: _Array, area: _Array, filled: _Array, key_word: int, multiplier: int) -> tuple[int, list[int]]: ...
