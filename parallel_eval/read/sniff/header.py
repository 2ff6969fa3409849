"""Tells the titles, the header and the first data row of a table apart. Dropping a data row is the worst mistake."""

from __future__ import annotations

import re
from typing import NamedTuple

from parallel_eval.data.codes import MISSING_WORDS
from parallel_eval.read.sniff.names import is_id_name, is_usual

_HEADER_WITHIN = 10  # rows of the table's own width that can still be titles
_COMPARED_COLUMNS = 64
_DIGITS = re.compile(rb"\d+")


class Hints(NamedTuple):
    """What the options, or an earlier shard, say about a table."""

    names: frozenset[str] = frozenset()  # casefolded
    header: bool | None = None
    separator: bytes | None = None
    missing: tuple[bytes, ...] = MISSING_WORDS
    has_columns: bool = False
    has_lineages: bool = False
    guess_header: bool = True  # from the look of a row, without a known name


class Row(NamedTuple):
    start: int
    stop: int
    line: int
    fields: list[bytes]
    filled: int  # fields up to the last that is not empty
    is_comment: bool
    is_quoted: bool


def shape(value: bytes) -> bytes:
    """What contig_7 and contig_123 have in common."""
    return _DIGITS.sub(b"0", value)


def _text(field: bytes) -> str:
    return field.decode(errors="surrogateescape")


def names_ids(field: bytes) -> bool:
    return is_id_name(_text(field))


class FirstRows:
    """The first rows of a table. `rows` are `all_rows` without the comments."""

    def __init__(self, all_rows: list[Row], rows: list[Row], width: int, hints: Hints) -> None:
        self._all_rows, self.rows, self.width, self._hints = all_rows, rows, width, hints
        self.first = next((at for at, row in enumerate(rows) if self.fits(row)), 0)

    def fits(self, row: Row) -> bool:
        return row.filled <= self.width <= len(row.fields)

    def _is_asked(self, fields: list[bytes]) -> bool:
        return any(_text(field).casefold() in self._hints.names for field in fields)

    def _are_known(self, fields: list[bytes]) -> bool:
        """Names that no title or data row has by chance."""
        usual = [field for field in fields if is_usual(_text(field))]
        return self._is_asked(fields) or (len(usual) > 1 and any(map(names_ids, usual)))

    def opens_with_known_names(self) -> bool:
        return bool(self.rows) and self._are_known(self.rows[self.first].fields)

    def _columns_below(self, at: int) -> list[list[bytes]]:
        """Without repeats of the row itself, which joined shards have of their header."""
        own = self.rows[at].fields
        below = [row.fields for row in self.rows[at + 1 :] if self.fits(row) and (row.fields != own or self.width == 1)]
        return [[fields[column] for fields in below] for column in range(min(self.width, _COMPARED_COLUMNS))]

    def _resembles_data(self, at: int) -> bool:
        """Whether some cell comes again in its column, or has the shape of the numbered values there."""
        return any(
            field and (field in column or (_DIGITS.search(field) and shape(field) in map(shape, column)))
            for field, column in zip(self.rows[at].fields, self._columns_below(at), strict=False)
        )

    def _looks_like_header(self, at: int) -> bool:
        row, columns = self.rows[at], self._columns_below(at)
        cells = list(zip(row.fields, columns, strict=False))
        fresh = [field for field, column in cells if field and field not in column] + row.fields[len(cells) :]
        if self._is_asked(fresh) or any(map(names_ids, fresh)) or (self.width > 1 and self._are_known(row.fields)):
            return True
        if self.width > 1 and not row.fields[0] and all(columns[0]):
            return True
        if self._resembles_data(at):
            return False
        if any(is_usual(_text(field)) for field in fresh):
            return True
        names_from_r = [b"V%d" % (column + 1) for column in range(self.width)]
        if row.fields[: self.width] == names_from_r or (row.is_quoted and row.fields == [b"x"]):
            return True
        missing = (b"", *self._hints.missing)
        numbered = [
            field
            for field, column in cells
            if (values := [value for value in column if value not in missing]) and all(map(_DIGITS.search, values))
        ]
        has_word = any(field not in missing for field in numbered)
        return self._hints.guess_header and has_word and not any(map(_DIGITS.search, numbered))

    def _is_title(self, at: int) -> bool:
        """A title can have the table's width, by chance or because a spreadsheet padded it."""
        row, below = self.rows[at], self.rows[at + 1 :]
        if not self.fits(row):
            return not self._resembles_data(at)
        if self.width == 1 or not below or names_ids(row.fields[0]) or self._resembles_data(at):
            return False
        ids, title = [other.fields[0] for other in below[1:] or below], row.fields[0]
        is_prose = b" " in title and not any(b" " in name for name in ids)
        if row.filled > 1:
            return is_prose and not self._looks_like_header(at) and self._looks_like_header(at + 1)
        lacks_digits = not _DIGITS.search(title) and all(map(_DIGITS.search, ids))
        return is_prose or lacks_digits or title == b"sep=" or self._looks_like_header(at + 1)

    def _named_header(self) -> int | None:
        """A row of known names is the header, whatever stands above it."""
        for at, row in enumerate(self.rows[self.first : self.first + _HEADER_WITHIN], self.first):
            if not self.fits(row):
                continue
            is_named = self._are_known(row.fields) or (self.width == 1 and is_usual(_text(row.fields[0])))
            if is_named and self._looks_like_header(at):
                return at
            if self._resembles_data(at):
                return None
        return None

    def _names_above(self, row: Row, is_declared: bool) -> list[bytes] | None:
        """The names in R's header, which is one field short, or in a comment such as `#OTU ID<tab>taxonomy`."""
        if not row.is_comment:
            return [b"", *row.fields] if len(row.fields) == self.width - 1 else None
        first = row.fields[0].lstrip(b"# ")
        names = [first, *row.fields[1:]] if first or len(row.fields) == self.width else row.fields[1:]
        is_unspaced = bool(first) and row.fields[0][1:] == first
        is_named = self._are_known(names) or (is_unspaced and any(is_usual(_text(name)) for name in names))
        return names if len(names) == self.width and (is_named or is_declared) else None

    def header_and_data(self) -> tuple[Row | None, list[bytes], Row | None]:
        """The header's row and names, if there is one, and the first data row, if there is one."""
        declared = self._hints.header
        at = None if declared is False else self._named_header()
        first = self.first
        if at is None:
            while first + 1 < len(self.rows) and self._is_title(first):
                first += 1
            if declared is not False and self.fits(self.rows[first]) and self._looks_like_header(first):
                at = first
        above = next((row for row in reversed(self._all_rows) if row.start < self.rows[first].start), None)
        if at is None and declared is not False and above is not None:
            names = self._names_above(above, bool(declared))
            if names and (not declared or self._is_asked(names) or self._resembles_data(first)):
                return above, names, self._first_data_row(first, above)
        if at is None and not declared:
            # A faulty first row must get its error, not pass for a title.
            while first and self._is_faulty_data(first - 1):
                first -= 1
            return None, [], self._first_data_row(first, None)
        head = self.rows[first if at is None else at]
        return head, head.fields[: self.width], self._first_data_row(self.rows.index(head) + 1, head)

    def _is_faulty_data(self, at: int) -> bool:
        row = self.rows[at]
        return not self.fits(row) and shape(row.fields[0]) in map(shape, self._columns_below(at)[0])

    def _first_data_row(self, first: int, head: Row | None) -> Row | None:
        """Takes in `#` rows just above the first plain one where they are plainly data too."""
        if first == len(self.rows):
            return None
        at = self._all_rows.index(self.rows[first])
        run = []
        for above in reversed(self._all_rows[:at]):
            if above is head or not self._is_hash_label(above):
                break
            run.append(above)
        more_below = any(map(self._is_hash_label, self._all_rows[at:]))
        are_colours = all(re.fullmatch(rb"#([0-9A-Fa-f]{2}){3,4}", above.fields[0]) for above in run)
        return run[-1] if run and (are_colours or more_below) else self.rows[first]

    def _is_hash_label(self, row: Row) -> bool:
        return row.is_comment and self.fits(row) and bool(re.fullmatch(rb"#[^\s#:]+", row.fields[0]))
