"""Settles a text table's separator, header and first data row from the start of the file."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from parallel_eval.codes import MISSING_WORDS
from parallel_eval.kernels.table import split_rows
from parallel_eval.read.names import is_usual

SEPARATORS = {b"\t": "tab", b",": "comma", b";": "semicolon", b"|": "|", b" ": "blank"}
MAX_COLUMNS = 100_000
_SAMPLE_ROWS = 200
_HEADER_WITHIN = 10  # rows of the table's own width that can still be titles
_DIGIT = re.compile(rb"\d")


class Row(NamedTuple):
    start: int
    stop: int
    line: int
    fields: list[bytes]
    filled: int  # fields up to the last that is not empty
    is_comment: bool


@dataclass(frozen=True)
class Layout:
    separator: bytes  # b" " for runs of blanks; b"" for one column
    width: int
    start: int  # of the data, in bytes
    line: int  # of the data, from 0
    names: list[str] | None = None
    header: bytes = b""
    header_is_comment: bool = False
    titles: int = 0
    has_quoted_newlines: bool = False


def recognise(
    text: bytes, at_end: bool, asked: set[str], header: bool | None = None, separator: bytes | None = None
) -> Layout | None:
    """The layout, or None if the text holds no row. `asked` are the column names in the options, casefolded."""
    if separator is not None:
        return _Sample(text, at_end, separator, asked).layout(header)
    chosen, nearly = None, []
    for candidate in SEPARATORS:
        if candidate not in text:
            continue
        sample = _Sample(text, at_end, candidate, asked)
        if sample.width < 2:
            continue
        if sample.agreement < 1:
            nearly.append(sample)
        elif sample.opens_with_known_names():
            # This also settles `id;label;1,5`, which commas split alike too.
            return sample.layout(header)
        else:
            chosen = chosen or sample
            if not sample.first:
                break
    # A table with a faulty row is still that table, so that the error can name the row.
    likely = [sample for sample in nearly if sample.is_likely_table()]
    if chosen and chosen.separator == b" " and any(sample.agreement > 0.9 for sample in likely):
        chosen = None
    chosen = chosen or max(likely, key=lambda sample: sample.agreement, default=None)
    return (chosen or _Sample(text, at_end, b"", asked)).layout(header)


def _decoded(field: bytes) -> str:
    return field.decode(errors="surrogateescape")


class _Sample:
    """The first rows as one separator splits them."""

    def __init__(self, text: bytes, at_end: bool, separator: bytes, asked: set[str]) -> None:
        self.text, self.separator, self.asked = text, separator, asked
        self.all_rows = self._split(at_end)
        self.rows = self._without_comments()
        counts = Counter(len(row.fields) for row in self.rows[-_SAMPLE_ROWS // 2 :])
        commonest = max(counts, key=lambda count: (counts[count], count), default=1)
        # Spreadsheets pad rows with separators.
        filled = max((row.filled for row in self.rows if len(row.fields) == commonest), default=1)
        self.width = max(filled, min(commonest, 2))
        self.first = next((at for at, row in enumerate(self.rows) if self._fits(row)), 0)
        body = self.rows[self.first :]
        self.agreement = sum(map(self._fits, body)) / max(len(body), 1)
        if self.first > len(body) and not self.opens_with_known_names():
            self.agreement = len(body) / len(self.rows)

    def _split(self, at_end: bool) -> list[Row]:
        most = _SAMPLE_ROWS
        while True:
            found = split_rows(self.text, self.separator, at_end, most, MAX_COLUMNS + 1)
            rows = []
            for start, stop, line, fields in found:
                filled = len(fields)
                while filled and not fields[filled - 1]:
                    filled -= 1
                if filled or (not self.separator and self.text[start] == ord('"')):
                    rows.append(Row(start, stop, line, fields, filled, self.text[start] == ord("#")))
            if len(found) < most or sum(not row.is_comment for row in rows) >= _SAMPLE_ROWS // 4:
                return rows
            most *= 8

    def _without_comments(self) -> list[Row]:
        plain = [row for row in self.all_rows if not row.is_comment]
        # Labels such as #FF0000 sort first, and may be all there is below a header.
        unspaced = [row for row in self.all_rows if row.is_comment and not re.match(rb"#(\s|#|$)", row.fields[0])]
        return plain if len(plain) > 1 or len(unspaced) < 3 else sorted(plain + unspaced)

    def _fits(self, row: Row) -> bool:
        return row.filled <= self.width <= len(row.fields)

    def is_likely_table(self) -> bool:
        if self.separator in b"\t,":
            return self.agreement >= 0.5
        # One column of labels such as "T cell" splits too, but nothing in it could be ids.
        rows = [row.fields for row in self.rows if self._fits(row)]
        return self.agreement > 0.5 and any(len({row[at] for row in rows}) > 0.9 * len(rows) for at in (0, 1))

    def _known_names(self, fields: list[bytes]) -> int:
        names = [_decoded(field) for field in fields]
        return sum(2 if name.casefold() in self.asked else is_usual(name) for name in names)

    def opens_with_known_names(self) -> bool:
        return bool(self.rows) and self._known_names(self.rows[self.first].fields) >= 2

    def _looks_like_header(self, fields: list[bytes], below: list[Row]) -> bool:
        rows = [row.fields for row in below if self._fits(row) and row.fields != fields]
        columns = [[row[at] for row in rows] for at in range(min(self.width, 64))]
        # A word that comes again further down its column is a value.
        fresh = [
            field
            for field, column in zip(fields, columns, strict=False)
            if field and field not in column and field not in MISSING_WORDS
        ]
        if self.width == 1 and any(row.fields == fields for row in below):
            fresh = []
        if self._known_names(fresh + fields[len(columns) :]) or self._known_names(fields) >= max(self.width, 2):
            return True
        if self.width > 1 and not fields[0] and all(columns[0]):
            return True
        if fields[: self.width] in ([b"x"], [b"V%d" % (at + 1) for at in range(self.width)]):  # R's own names
            return fields[0] in fresh
        numbered = [
            field
            for field, column in zip(fields, columns, strict=False)
            if (values := [value for value in column if value and value not in MISSING_WORDS])
            and all(_DIGIT.search(value) for value in values)
        ]
        return any(field in fresh for field in numbered) and not any(_DIGIT.search(field) for field in numbered)

    def _header_among_rows(self) -> int | None:
        """A title can happen to have the table's width, so the header is looked for a little further down too."""
        body = self.rows[self.first :]
        found, only_titles_above = None, True
        for at, row in enumerate(body[:_HEADER_WITHIN]):
            if not self._fits(row):
                continue
            if found is not None and row.fields == body[found].fields:
                break
            named = self._known_names(row.fields) >= 2 and not any(field.isdigit() for field in row.fields)
            below = body[at + 1 :]
            if self._is_padded_title(self.first + at):
                continue
            if (named or only_titles_above) and self._looks_like_header(row.fields, below):
                found = at
                if named or self._known_names(row.fields):
                    break
            elif not (self.width > 1 and (row.filled == 1 or self._is_prose(row, below))):
                only_titles_above = False
        return None if found is None else self.first + found

    def _is_prose(self, row: Row, below: list[Row]) -> bool:
        """Whether the row starts with several words, which the rows of data never do."""
        data = below[_HEADER_WITHIN // 2 :] or below[-1:]
        return b" " in row.fields[0] and bool(data) and not any(b" " in other.fields[0] for other in data)

    def layout(self, header: bool | None) -> Layout | None:
        if not self.rows:
            return None
        at = None if header is False else self._header_among_rows()
        head, names, commented = None, None, False
        first = self.first
        if at is None:
            while first + 1 < len(self.rows) and self._is_padded_title(first):
                first += 1
        above = next((row for row in reversed(self.all_rows) if row.start < self.rows[first].start), None)
        if at is None and header is not False and above is not None:
            if above.is_comment:
                head, names = above, self._commented_names(above, header)
                commented = names is not None
            elif len(above.fields) == self.width - 1:
                head, names = above, [b"", *above.fields]
        if names is None and (at is not None or header):
            at = first if at is None else at
            head, names, first = self.rows[at], self.rows[at].fields[: self.width], at + 1
        data = self._first_data_row(first, head if names is not None else None)
        if data is None:
            assert head is not None
            start, line = head.stop, head.line + 1
        else:
            start, line = data.start, data.line
        header_text = self.text[head.start : head.stop].rstrip(b"\r\n") if head and names is not None else b""
        return Layout(
            self.separator,
            self.width,
            start,
            line,
            None if names is None else [_decoded(name) for name in names],
            header_text,
            commented,
            sum(row.start < start for row in self.all_rows) - (names is not None),
            any(b"\n" in field or b"\r" in field for row in self.rows for field in row.fields),
        )

    def _is_padded_title(self, at: int) -> bool:
        """A row with only a first cell, which is unlike the ids below it."""
        row, below = self.rows[at], self.rows[at + 1 :]
        if self.width < 2 or row.filled > 1 or not below or self._known_names(row.fields):
            return False
        lacks_digits = not _DIGIT.search(row.fields[0]) and all(_DIGIT.search(other.fields[0]) for other in below)
        return lacks_digits or row.fields[0] == b"sep=" or self._is_prose(row, below)

    def _commented_names(self, row: Row, header: bool | None) -> list[bytes] | None:
        """The names in a header such as `#OTU ID<tab>taxonomy` or `# node_id module flow`."""
        names = [row.fields[0].lstrip(b"# "), *row.fields[1:]]
        if self.separator == b" " and not names[0]:
            del names[0]
        return names if len(names) == self.width and (header or self._known_names(names)) else None

    def _first_data_row(self, first: int, head: Row | None) -> Row | None:
        """Takes in `#` rows just above the first plain one where they are plainly data too."""
        if first == len(self.rows):
            return None
        row = self.rows[first]
        at = self.all_rows.index(row)
        run = []
        for above in reversed(self.all_rows[:at]):
            if above is head or not (above.is_comment and self._fits(above)) or not self._is_hash_label(above):
                break
            run.append(above)
        more_below = any(other.is_comment and self._is_hash_label(other) for other in self.all_rows[at:])
        colours = all(re.fullmatch(rb"#[0-9A-Fa-f]+", above.fields[0]) for above in run)
        return run[-1] if run and (colours or more_below or (head is not None and len(run) > 1)) else row

    def _is_hash_label(self, row: Row) -> bool:
        return self._fits(row) and bool(re.fullmatch(rb"#[^\s#:]+", row.fields[0]))
