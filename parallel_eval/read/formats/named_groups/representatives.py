"""Recognises two fields a line: a representative, and a list of members that holds it. mothur's .names is one."""

from __future__ import annotations

import re
from collections.abc import Sequence

from parallel_eval.read.formats.named_groups.layout import (
    BETWEEN_MEMBERS,
    LONG_LINE_BYTES,
    MOST,
    MOST_TITLES,
    NEARLY_ALL,
    Group,
    GroupLayout,
    Relative,
    all_differ,
    all_members,
    distinct_share,
    fields,
    true_share,
    without_digits,
    words,
)
from parallel_eval.read.io.files import HEAD_BYTES, UTF8_BOM, File
from parallel_eval.read.opening import Start
from parallel_eval.read.sniff.names import LABELS, best_named

_LINE = re.compile(rb"([^\r\n]*+)[\r\n]+")
_FIELD_SEPARATORS = (b"\t", b",", b";", b" ")
_LIST_SEPARATORS = (BETWEEN_MEMBERS, b'\t";', b'\t"|')
_OTHER_MEMBERS = Relative(
    "a list of ids, each before what seem to be other ids",
    "If the first field is a member too, add it to its list; if it only names the cluster, give {format} named-groups; "
    "if it is an id with one label, give {format} table",
    may_be_groups=True,
)
_LIST_FIRST = Relative("a list of members on each line, before their representative", "Swap its two columns")


def representatives(start: Start, lines: Sequence[bytes]) -> GroupLayout | Relative | None:
    has_tabs = true_share([b"\t" in line.strip() for line in lines]) > MOST
    separators = [b"\t"] if has_tabs else _FIELD_SEPARATORS
    return next(filter(None, (_split_at(separator, start.file, lines) for separator in separators)), None)


def _split_at(separator: bytes, file: File, lines: Sequence[bytes]) -> GroupLayout | Relative | None:
    widths = [len(fields(line, separator)) for line in lines[:MOST_TITLES]]
    if max(widths, default=0) != 2:
        return None
    layout = GroupLayout("a representative and its members on each line", separator, lines_above=widths.index(2))
    rows = _distinct_pairs(lines[layout.lines_above :], separator)
    if not rows:
        return None
    if best_named([name.decode(errors="replace") for name in rows[0]], LABELS, [1]):
        return None  # the header says that the second column holds labels
    if _is_header(rows[0], rows[1:]):
        layout = layout._replace(lines_above=layout.lines_above + 1, heading=rows.pop(0)[0])
    if all(row == [row[0], row[0]] for row in rows):
        # A table can start with singletons too.
        rows = [_row_with_others(file, layout)]
        if len(rows[0]) != 2:
            return None
    if found := next(filter(None, (_checked(layout, between, rows) for between in _LIST_SEPARATORS)), None):
        return found
    # Without blanks, since an id with a description may well stand before its own first word.
    swapped = _checked(layout, b",", [row[::-1] for row in rows])
    return _LIST_FIRST if isinstance(swapped, GroupLayout) else None


def _distinct_pairs(lines: Sequence[bytes], separator: bytes) -> list[list[bytes]]:
    """The lines' fields; but none if a line has more than two, or a column repeats, as a table's labels soon do."""
    rows = []
    columns: tuple[set[bytes], set[bytes]] = (set(), set())
    for row in filter(None, (fields(line, separator) for line in dict.fromkeys(lines))):
        if len(row) > 2:
            return []
        for field, column in zip(row, columns, strict=False):
            if field in column:
                return []
            column.add(field)
        rows.append(row)
    return rows


def _is_header(first: list[bytes], others: Sequence[list[bytes]]) -> bool:
    """One name above each field, and neither like the ids below."""
    shapes = {without_digits(row[0]) for row in others}
    looks_like_ids = any(without_digits(word) in shapes for word in words(b" ".join(first)))
    is_list = any(mark in first[1] for mark in b",;|") or first[0] in words(first[1])
    return bool(others) and not looks_like_ids and not is_list


def _checked(layout: GroupLayout, between: bytes, rows: Sequence[list[bytes]]) -> GroupLayout | Relative | None:
    between += layout.after_name
    groups = [Group(name, words(b"".join(rest), between)) for name, *rest in rows]
    members = all_members(groups)
    if all(len(group.members) < 2 for group in groups) or distinct_share(members) <= MOST:
        return None
    # The sample may end before a long list reaches its representative.
    holds_own = [name in own or sum(map(len, own)) > LONG_LINE_BYTES // 2 for name, own in groups]
    if all(holds_own):
        return layout._replace(between_members=between)
    shapes = {without_digits(group.name) for group in groups} - {b""}
    are_ids = all_differ(members) and true_share([without_digits(member) in shapes for member in members]) >= NEARLY_ALL
    return _OTHER_MEMBERS if are_ids or true_share(holds_own) > MOST else None


def _row_with_others(file: File, layout: GroupLayout) -> list[bytes]:
    """The fields of a line, however far down, that is no singleton and so tells lists from labels."""
    separator = layout.after_name
    singletons = re.compile(rb'(?:[ "]*+([^%s\r\n"]++)[%s "]++\1[%s "]*+[\r\n]++)*+' % ((separator,) * 3))
    list_marks = set(b"".join(_LIST_SEPARATORS)) - set(b"\t" + separator)
    lines_above, text = layout.lines_above, b""
    with file.stream_from(0) as stream:
        while True:
            block = stream.read(HEAD_BYTES)
            text += block or b"\n"
            position = 0
            if not lines_above and not any(mark in text for mark in list_marks):
                # Of a block without a list, one whole line is enough, which keeps a long search quick.
                position = text.rfind(b"\n", 0, max(text.rfind(b"\n"), 0)) + 1
            while line := _LINE.match(text, position):
                content = line[1].removeprefix(UTF8_BOM)
                is_row = bool(content.strip()) and not content.startswith(b"#")
                if is_row and lines_above:
                    lines_above -= 1
                elif is_row and len(set(row := fields(content, separator))) > 1 and row[0] != layout.heading:
                    return row
                passed = None if lines_above else singletons.match(text, line.end())
                position = (passed or line).end()
            text = text[position:]
            if not block or len(text) > HEAD_BYTES:
                return fields(text, separator)
