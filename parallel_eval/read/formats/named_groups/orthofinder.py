"""Recognises OrthoFinder's tables: a line for each orthogroup, and a column of genes for each species."""

from __future__ import annotations

import re
from collections.abc import Sequence

from parallel_eval.read.formats.named_groups.layout import (
    BETWEEN_MEMBERS,
    MOST,
    MOST_TITLES,
    GroupLayout,
    Relative,
    all_differ,
    distinct_share,
    fields,
    words,
)
from parallel_eval.read.opening import Start

_HEADER = re.compile(rb' *"?(?P<heading>(?i:orthogroups?(?:[ _]?id)?)|HOG)?"? *(?P<separator>[\t,;]| (?!.*[\t,;]))')
_ORTHOGROUP = re.compile(rb'"?OG\d{7}\b')
_OTHER_FIELDS = (b"OG", b"Gene Tree Parent Clade")  # of N0.tsv
_REMEDY = "Give Orthogroups.tsv, Orthogroups.txt or N0.tsv"
_GENE_COUNTS = Relative("OrthoFinder's table of counts, which names no genes", _REMEDY)
_ORTHOLOGUES = Relative("a list of orthologues or duplications, not of whole orthogroups", _REMEDY)


def orthofinder_table(start: Start, lines: Sequence[bytes]) -> GroupLayout | Relative | None:
    for titles, header in enumerate(lines[:MOST_TITLES]):
        match = _HEADER.match(header)
        if not match:
            continue
        heading, separator = match["heading"] or b"", match["separator"]
        if any(len(fields(title, separator)) > 1 for title in lines[:titles]):
            return None
        # Old versions leave the first field empty.
        if not (heading or _ORTHOGROUP.match(start.line(titles + 1))):
            continue
        other_fields = sum(name in _OTHER_FIELDS for name in fields(header, separator)[1:3])
        between = BETWEEN_MEMBERS + separator
        layout = GroupLayout("OrthoFinder's table", separator, between, titles + 1, heading, other_fields)
        return _checked(start, layout, header, lines[titles + 1 :])
    return None


def _checked(start: Start, layout: GroupLayout, header: bytes, lines: Sequence[bytes]) -> GroupLayout | Relative | None:
    """Many other tables have a first column Orthogroup."""
    rows = [row for line in dict.fromkeys(lines) if line != header and (row := fields(line, layout.after_name))]
    names_differ = all_differ([row[0] for row in rows])
    cells = [cell for row in rows for cell in row[1 + layout.other_fields :] if cell != b"NA"]
    members = words(b" ".join(cells))
    has_lists = any(b"," in cell for cell in cells)
    if fields(header, layout.after_name)[-1:] == [b"Total"] and all(map(bytes.isdigit, members)):
        return _GENE_COUNTS
    if "__v__" in start.file.plain_name or (has_lists and not names_differ):
        return _ORTHOLOGUES
    if names_differ and (distinct_share(members) > MOST if has_lists else all_differ(members)):
        return layout._replace(may_be_table=not has_lists)
    return None
