"""Puts users' text, sizes and counts into messages."""

from __future__ import annotations

import re
import unicodedata


def printable(value: bytes | str, most: int = 100) -> str:
    """Users' text, with control codes and undecodable bytes escaped so that no terminal acts on it."""
    raw = value if isinstance(value, bytes) else value.encode(errors="surrogateescape")
    text = raw[: 4 * most + 4].decode(errors="backslashreplace")
    if len(text) > most:
        text = text[: most - 3] + "..."
    return re.sub(r"[^ -~]", _escaped, text)


def _escaped(match: re.Match[str]) -> str:
    character = match[0]
    hidden = unicodedata.category(character) in ("Cc", "Cf", "Zl", "Zp")
    return character.encode("unicode_escape").decode() if hidden else character


def quoted(value: bytes | str) -> str:
    return f"'{printable(value)}'"


def shown_path(path: str) -> str:
    return printable(path, 4096)


def shown_size(size: float) -> str:
    """A size in the form that --memory takes, rounded up."""
    megabytes = -int(-size // 2**20)
    return f"{megabytes}M" if megabytes < 10_000 else f"{-(-megabytes // 1024)}G"


def plural(number: int, noun: str) -> str:
    plural = "es" if noun.endswith("s") else "s"
    return f"{number:,} {noun}{'' if number == 1 else plural}"
