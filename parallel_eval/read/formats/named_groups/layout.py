"""How such a file is laid out, and the terms in which its first lines are judged."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

# Quotes are among them, since spreadsheets put a list in quotes.
BETWEEN_MEMBERS = b'\t ,"'
MOST_TITLES = 10
LONG_LINE_BYTES = 1 << 15
MOST, NEARLY_ALL = 0.5, 0.9


class GroupLayout(NamedTuple):
    description: str
    after_name: bytes
    between_members: bytes = BETWEEN_MEMBERS
    lines_above: int = 0  # titles and the header, without comments and empty lines
    heading: bytes | None = None  # the header's first field
    other_fields: int = 0  # between the name and the members
    may_be_table: bool = False  # no field holds several members


class Relative(NamedTuple):
    """A file that is not read, and that would give a wrong score as groups or as a table."""

    what: str
    remedy: str  # {format} stands for the option that names a format
    may_be_groups: bool = False  # if that option says so


class Group(NamedTuple):
    name: bytes
    members: list[bytes]


def words(text: bytes, separators: bytes = BETWEEN_MEMBERS) -> list[bytes]:
    return [word.strip() for word in re.findall(b"[^%s]+" % separators, text)]


def fields(line: bytes, separator: bytes) -> list[bytes]:
    """Those that are not empty, without their quotes."""
    found = (field.strip(b' \t"') for field in re.findall(rb' ?"[^"]*"?|[^%s]+' % separator, line))
    return [field for field in found if field]


def all_members(groups: Sequence[Group]) -> list[bytes]:
    return [member for group in groups for member in group.members]


def without_digits(text: bytes) -> bytes:
    """What gene_7 and gene_123 have in common."""
    return text.translate(None, b"0123456789")


def true_share(truths: Sequence[bool]) -> float:
    return sum(truths) / max(len(truths), 1)


def distinct_share(values: Sequence[object]) -> float:
    return len(set(values)) / max(len(values), 1)


def all_differ(values: Sequence[object]) -> bool:
    return len(set(values)) == len(values)
