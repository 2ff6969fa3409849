from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]

class Scanner:
    position: int
    line: int
    skipped: int
    fields: int
    fault: int
    finished: bool
    spans: Array
    lines: Array
    def scan(self, data: Array, start: int, end: int, limit: int, at_end: bool) -> int: ...

class MarkedLineScanner(Scanner):
    def __init__(self, marker: int, capacity: int) -> None: ...

class ClstrScanner(Scanner):
    def __init__(self, first_chunk: bool, capacity: int) -> None: ...

class GroupScanner(Scanner):
    def __init__(self, between_members: bytes, between_groups: bytes, capacity: int) -> None: ...

def find_line_end(data: Array, start: int, end: int, at_end: bool) -> tuple[int, int]: ...
def follow_states(moves: Array, data: Array | bytes | memoryview, first: int, second: int) -> tuple[int, int]: ...
