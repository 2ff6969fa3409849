from typing_extensions import disjoint_base

from parallel_eval.kernels.scanner import NamingScanner, Scanner

@disjoint_base
class ClstrScanner(Scanner):
    def __init__(self, first_chunk: bool, capacity: int) -> None: ...

@disjoint_base
class SequenceScanner(NamingScanner):
    def __init__(self, first_chunk: bool, capacity: int) -> None: ...
