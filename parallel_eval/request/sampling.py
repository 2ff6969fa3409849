"""How the classes of a gold standard were drawn, where they are a sample."""

from __future__ import annotations

from enum import StrEnum
from typing import NamedTuple

from parallel_eval.errors import InputError
from parallel_eval.request.options import Options

_MOST_DRAWS = 2**63 - 1


class Design(StrEnum):
    """What a class's chance of being drawn is: the same for all, or in proportion to its size."""

    UNIFORM = "uniform"
    SIZE = "size"


class GoldSample(NamedTuple):
    design: Design
    draws: int | None  # where a class that was drawn twice is listed once


def gold_sample(options: Options) -> GoldSample | None:
    design = options.choice("gold_sample", Design) if "gold_sample" in options else None
    draws = options.value("gold_draws")
    if draws is not None and design is not Design.SIZE:
        raise InputError("--gold-draws does not apply without --gold-sample size, whose draws it counts.")
    if draws is not None and not 1 <= draws <= _MOST_DRAWS:
        raise InputError("--gold-draws takes the number of draws, from 1.")
    if design and "min_length" in options:
        raise InputError("--gold-sample needs whole classes, but --min-length takes objects out. Leave one out.")
    return GoldSample(design, draws) if design else None
