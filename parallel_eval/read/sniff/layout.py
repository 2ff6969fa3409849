"""Settles a text table's separator and width from the start of the file; `header` then finds where the data starts."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from parallel_eval.kernels.table import split_rows
from parallel_eval.read.sniff.header import FirstRows, Hints, Row

SEPARATORS = {b"\t": "tab", b",": "comma", b";": "semicolon", b"|": "|", b" ": "blank"}
MAX_COLUMNS = 100_000
_SAMPLE_ROWS = 200
_ALSO_IN_LABELS = (b";", b"|", b" ")


class Layout(NamedTuple):
    separator: bytes  # b" " for runs of blanks; b"" for one column
    width: int
    start: int  # of the data, in bytes
    line: int  # of the data, from 0
    names: tuple[str, ...] | None = None
    header: bytes = b""
    header_is_comment: bool = False
    header_is_short: bool = False
    titles: int = 0
    has_quoted_newlines: bool = False


def recognise(text: bytes, at_end: bool, hints: Hints) -> Layout | None:
    """The layout, or None if the text holds no row."""
    if hints.separator is not None:
        return _Sample(text, at_end, hints.separator, hints).layout()
    chosen, nearly = None, []
    for candidate in SEPARATORS:
        if candidate not in text:
            continue
        sample = _Sample(text, at_end, candidate, hints)
        if sample.top.width < 2:
            continue
        if sample.agreement == 1 and sample.top.opens_with_known_names():
            # This also settles `id;label;1,5`, which commas split alike too.
            return sample.layout()
        if sample.splits_labels():
            continue
        if sample.agreement < 1:
            nearly.append(sample)
        else:
            chosen = chosen or sample
            if not sample.top.first:
                break
    # A table with a faulty row is still that table, so that the error can name the row.
    likely = [sample for sample in nearly if sample.agreement >= 0.5]
    if chosen and chosen.separator == b" " and any(sample.agreement > 0.9 for sample in likely):
        chosen = None
    chosen = chosen or max(likely, key=lambda sample: sample.agreement, default=None)
    return (chosen or _Sample(text, at_end, b"", hints)).layout()


class _Sample:
    """The first rows as one separator splits them."""

    def __init__(self, text: bytes, at_end: bool, separator: bytes, hints: Hints) -> None:
        self.text, self.separator, self.hints = text, separator, hints
        self.all_rows = self._split(at_end)
        rows = [row for row in self.all_rows if not row.is_comment]
        # Labels such as #FF0000 sort first, and may be all there is below a header.
        unspaced = [row for row in self.all_rows if row.is_comment and row.fields[0][1:2].strip(b" \t#")]
        if len(rows) < 2 and len(unspaced) > 2:
            rows = sorted(rows + unspaced)
        counts = Counter(len(row.fields) for row in rows[-_SAMPLE_ROWS // 2 :])
        commonest = max(counts, key=lambda count: (counts[count], count), default=1)
        # Spreadsheets pad rows with separators.
        filled = max((row.filled for row in rows if len(row.fields) == commonest), default=1)
        self.top = top = FirstRows(self.all_rows, rows, max(filled, min(commonest, 2)), hints)
        body = rows[top.first :]
        self.agreement = sum(map(top.fits, body)) / max(len(body), 1)
        if top.first > len(body) and not top.opens_with_known_names():
            self.agreement = len(body) / len(rows)

    def _split(self, at_end: bool) -> list[Row]:
        most = _SAMPLE_ROWS
        while True:
            found = split_rows(self.text, self.separator, at_end, most, MAX_COLUMNS + 1)
            rows = []
            for start, stop, line, fields in found:
                filled, first_byte = len(fields), self.text[start : start + 1]
                while filled and not fields[filled - 1]:
                    filled -= 1
                if filled or (not self.separator and first_byte == b'"'):
                    is_comment = first_byte == b"#" and fields[0] != b"#N/A"
                    rows.append(Row(start, stop, line, fields, filled, is_comment, first_byte == b'"'))
            if len(found) < most or sum(not row.is_comment for row in rows) >= _SAMPLE_ROWS // 4:
                return rows
            most *= 8

    def splits_labels(self) -> bool:
        """One column of labels such as `T cell` or `d__A;p__B` splits too, but into nothing that could be ids."""
        rows = [row for row in self.top.rows if self.top.fits(row)]
        if self.separator not in _ALSO_IN_LABELS or self.hints.has_columns or any(row.is_quoted for row in rows):
            return False
        if self.separator == b";" and self.hints.has_lineages:
            return True
        columns = zip(*(row.fields[:8] for row in rows), strict=False)
        has_ids = any(len(set(column)) >= 0.8 * len(rows) for column in columns)
        return not has_ids and not all(field.isdigit() for row in rows for field in row.fields[: row.filled])

    def layout(self) -> Layout | None:
        if not self.top.rows:
            return None
        head, names, data = self.top.header_and_data()
        if data is None:
            assert head is not None
            start, line = head.stop, head.line + 1
        else:
            start, line = data.start, data.line
        return Layout(
            self.separator,
            self.top.width,
            start,
            line,
            tuple(name.decode(errors="surrogateescape") for name in names) if head else None,
            self.text[head.start : head.stop].rstrip(b"\r\n") if head else b"",
            header_is_comment=bool(head and head.is_comment),
            header_is_short=bool(head and len(head.fields) < self.top.width),
            titles=sum(row.start < start and row is not head for row in self.all_rows),
            has_quoted_newlines=any(b"\n" in field or b"\r" in field for row in self.top.rows for field in row.fields),
        )
