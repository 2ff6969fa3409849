from typing import Any

from numpy.typing import NDArray
from typing_extensions import disjoint_base

_Array = NDArray[Any]

@disjoint_base
class Scanner:
    position: int
    line: int
    skipped: int
    fields: int
    fault: int
    finished: bool
    spans: _Array
    lines: _Array
    def __init__(self, columns: int, capacity: int) -> None: ...
    def scan(self, data: _Array, start: int, end: int, limit: int, at_end: bool) -> int: ...

@disjoint_base
class MarkedLineScanner(Scanner):
    def __init__(self, marker: int, capacity: int) -> None: ...

@disjoint_base
class NamingScanner(Scanner):
    names: _Array
    def __init__(self, capacity: int) -> None: ...

def find_line_end(data: _Array, start: int, end: int, at_end: bool) -> tuple[int, int]: ...
def follow_states(moves: _Array, data: _Array | bytes | memoryview, first: int, second: int) -> tuple[int, int]: ...
