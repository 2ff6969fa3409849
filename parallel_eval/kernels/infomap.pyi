from typing_extensions import disjoint_base

from parallel_eval.kernels.scanner import Scanner

@disjoint_base
class InfomapScanner(Scanner):
    def __init__(self, numbers: int, id_word: int, capacity: int) -> None: ...
