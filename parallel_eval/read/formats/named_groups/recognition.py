"""Settles a file's layout from its first lines."""

from __future__ import annotations

import re
from collections.abc import Sequence

from parallel_eval.read.formats.named_groups.layout import (
    LONG_LINE_BYTES,
    MOST,
    NEARLY_ALL,
    Group,
    GroupLayout,
    Relative,
    all_differ,
    all_members,
    distinct_share,
    true_share,
    without_digits,
    words,
)
from parallel_eval.read.formats.named_groups.orthofinder import orthofinder_table
from parallel_eval.read.formats.named_groups.representatives import representatives
from parallel_eval.read.io.files import UTF8_BOM
from parallel_eval.read.opening import Start

CIRCLES = ".circles"
_WORD_AND_COLON = re.compile(rb'\s*+([^\s,;|"]+):(?: |$)(.*)')
_NAME_AND_COLON = re.compile(rb"[^\t,]+?:(\s|$)")
_WITH_COLONS = GroupLayout("a name, a colon and the members on each line", b":")

_BRACKETED = Relative("a list of trees or of lists in brackets", "Write each cluster as a name and its bare members")
_NO_BLANK = Relative("a list of names joined to their first members by a colon", "Put a blank after each colon")
_RELATIVES_BY_HEADER = {
    re.compile(rb'"?Gene"?,"?Non-unique Gene name'): Relative(
        "a pan-genome's table of presence and absence", "Give Roary's clustered_proteins, or a table of id,label"
    ),
    re.compile(rb"label\tnum(Otus|ASVs)\t"): Relative(
        "mothur's list, with a whole clustering on each line",
        "Save the OTUs of one such line with a line for each, and give {format} groups",
    ),
    re.compile(rb"# Species\tGenes\tAlg\.-Conn\.|group_id\tgroup_size\tsp_in_grp"): Relative(
        "Proteinortho's or SonicParanoid's table, with counts and `*` among the genes", "Save it as a table of id,label"
    ),
}


def is_named_groups(start: Start) -> bool:
    """Near relatives count, so that they are refused by name."""
    return start.is_named(CIRCLES) or recognised_layout(start) is not None


def recognised_layout(start: Start) -> GroupLayout | Relative | None:
    """From the content alone."""
    for header, relative in _RELATIVES_BY_HEADER.items():
        if header.match(start.data.removeprefix(UTF8_BOM)):
            return relative
    lines = _sampled_lines(start)
    return orthofinder_table(start, lines) or _names_with_colons(lines) or representatives(start, lines)


def declared_layout(start: Start) -> GroupLayout | Relative:
    """For a file that an option or its name says is of this format, and whose layout is no recognised one."""
    lines = _sampled_lines(start)
    if true_share([bool(_NAME_AND_COLON.match(line)) for line in lines]) > MOST:
        return _WITH_COLONS
    layout = GroupLayout("a name and its members on each line", b"\t" if _names_run_to_tabs(lines) else b"\t ,")
    groups = [_split(line, layout.after_name) for line in lines]
    if _names_hold_members(groups, b":"):
        return _NO_BLANK
    if groups and _is_header(groups[0], groups[1:]):
        return layout._replace(lines_above=1, heading=groups[0].name)
    return layout


def _sampled_lines(start: Start) -> list[bytes]:
    """A line that the sample cuts off is left out, unless it is most of the sample."""
    if start.ends_in_cut_line and len(start.lines[-1]) < LONG_LINE_BYTES:
        return start.lines[:-1]
    return start.lines


def _names_with_colons(lines: Sequence[bytes]) -> GroupLayout | Relative | None:
    """OrthoFinder's .txt, OrthoMCL and Roary. Some lines may differ, which are then read or refused one by one."""
    matches = [match for line in lines if (match := _WORD_AND_COLON.match(line))]
    if len(matches) <= MOST * len(lines) or distinct_share([match[1] for match in matches]) < NEARLY_ALL:
        return None
    lists = [match[2].strip() for match in matches if words(match[2])]
    if true_share([text.startswith((b"(", b"[", b"{")) for text in lists]) > MOST:
        return _BRACKETED
    if not lists or _end_in_labels(lists):
        return None
    return _WITH_COLONS._replace(may_be_table=all(len(words(text)) == 1 for text in lists))


def _end_in_labels(lists: Sequence[bytes]) -> bool:
    """Clusters may share a few members. But where the lines have a table's even width, one repeat is enough."""
    last_words = [words(text)[-1] for text in lists]
    widths = (
        {len(words(text)) for text in lists},
        {text.count(b"\t") for text in lists},
        {text.count(b",") for text in lists},
    )
    if any(len(found) == 1 and found != {0} for found in widths):
        return not all_differ(last_words)
    return distinct_share(last_words) <= MOST


def _split(line: bytes, after_name: bytes) -> Group:
    name, *rest = re.split(b"[%s]" % after_name, line.lstrip(b" "), maxsplit=1)
    return Group(name.strip(b' "'), words(b"".join(rest)))


def _names_run_to_tabs(lines: Sequence[bytes]) -> bool:
    """A name may hold blanks where a tab follows it."""
    has_tabs = all(b"\t" in line for line in lines if len(words(line)) > 1)
    return has_tabs and not _names_hold_members([_split(line, b"\t") for line in lines], b" ,")


def _names_hold_members(groups: Sequence[Group], marks: bytes) -> bool:
    """Whether what follows a mark in the names looks like a member, and what precedes it would do as a name."""
    shapes = set(map(without_digits, all_members(groups)))
    names = [parts for group in groups if (parts := words(group.name, marks))]
    has_member = any(without_digits(part) in shapes for parts in names for part in parts[1:])
    return has_member and all_differ([parts[0] for parts in names])


def _is_header(first: Group, others: Sequence[Group]) -> bool:
    """Words without digits, above members that all have some."""
    members = all_members(others)
    if not (first.members and members) or any(word != without_digits(word) for word in (first.name, *first.members)):
        return False
    return all(member != without_digits(member) for member in members)
