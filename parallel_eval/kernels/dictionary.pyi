from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]

class KeyTable:
    count: int
    size: int
    def move_to(self, zeros: Array) -> None: ...
    def number(self, keys: Array, stride: int, offset: int) -> Array: ...

class LabelCache(KeyTable):
    codes: Array
    pending: Array
    pending_spans: Array
    pending_text: Array
    pending_count: int
    text_used: int
    settled: int
    reused: int
    def __init__(
        self, words: Array, word_spans: Array, bare_words: int, minus_one: bool, depth: int, keep_empty: bool
    ) -> None: ...
    def settle(self, forget: bool) -> None: ...
    def encode_text(self, data: Array, spans: Array, numbers: Array) -> None: ...
    def encode_integers(self, values: Array, numbers: Array) -> None: ...
