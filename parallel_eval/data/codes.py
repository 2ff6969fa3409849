"""Label codes: 32-bit numbers that stand for labels once the ranks have agreed on them."""

from __future__ import annotations

import re
from dataclasses import dataclass

from parallel_eval.data.wording import printable

# Real labels lie below this. In a matrix, the rows from here up hold the unclustered objects.
UNLABELLED = 0x80000000
# From here up, the low byte says why an object has no label; see LabelRules.spellings.
MISSING = 0xFFFFFF00
TOO_SHORT = 0xFFFFFFFD
CONFLICT = 0xFFFFFFFE
ABSENT = 0xFFFFFFFF

MISSING_WORDS = (b"NA", b"N/A", b"#N/A", b"NaN", b"nan", b"null", b"NULL", b"None")
MAX_MISSING_LABELS = 80
EMPTY_SPELLING = "empty"


def reason_of(code: int) -> int:
    """The byte of a missing code that says why there is no label."""
    return code - MISSING


@dataclass(frozen=True)
class LabelRules:
    """Which values of a column mean "no label", and where a lineage is cut."""

    bare_words: tuple[bytes, ...] = ()  # missing unless quoted
    words: tuple[bytes, ...] = ()
    minus_one: bool = False
    depth: int = 0
    keep_empty: bool = False

    @classmethod
    def of(cls, missing: tuple[str, ...], *, minus_one: bool, depth: int = 0) -> LabelRules:
        """From the values of a --…-missing option, among which `none` switches the defaults off."""
        words = [word.strip().encode(errors="surrogateescape") for word in missing if word != "none"]
        # One NaN makes pandas write a whole column as 0.0, and numpy.savetxt always writes floats.
        numbers = [int(word) for word in words if re.fullmatch(rb"0|-?[1-9]\d{0,14}", word)]
        words += [form % number for number in numbers for form in (b"%.1f", b"%.18e")]
        declared = tuple(dict.fromkeys(word for word in words if word))
        if "none" in missing:
            return cls(words=declared, depth=depth)
        return cls(MISSING_WORDS, declared, minus_one, depth)

    def is_missing_word(self, value: bytes) -> bool:
        return value in MISSING_WORDS or value in self.words

    def without_defaults(self) -> LabelRules:
        """Only what the options say, for labels that have been through the default rules once already."""
        return LabelRules(words=self.words, depth=self.depth)

    def spellings(self) -> dict[int, str]:
        """What each reason of a missing code stands for."""
        names = [EMPTY_SPELLING, "-1", f"no part {self.depth}", *map(printable, self.bare_words + self.words)]
        return dict(enumerate(names)) | {reason_of(TOO_SHORT): "under --min-length", reason_of(CONFLICT): "two labels"}
