"""The column names that tools usually write. Case, blanks and punctuation do not count."""

from __future__ import annotations

import re
from collections.abc import Sequence

# Of each kind, a name from the first set wins over one from the second.
IDS = (
    {"id", "objectid", "contig", "contigid", "contigname", "sequenceid", "member", "barcode", "featureid"},
    {"object", "sequence", "seqid", "seqname", "scaffold", "scaffoldid", "readid", "proteinid", "geneid", "otuid"}
    | {"accession", "cellid", "cellbarcode", "barcodes", "node", "nodeid", "recordid", "mentionid"},
)
LABELS = (
    {"cluster", "clusterid", "clustername", "bin", "binid", "label", "class", "centroid", "taxon"},
    {"clusters", "labels", "binname", "classid", "representative", "genome", "genomeid", "family", "community"}
    | {"module", "taxonomy", "lineage", "celltype"},
)
WEIGHTS = ({"weight", "length", "contiglen", "contiglength", "abundance", "bp"}, {"len", "size", "count"})
# What pandas, R and AnnData call the row names.
ROW_NAMES = {"", "index", "indexlevel0", "unnamed0", "rownames", "obsnames"}
_USUAL = set().union(*IDS, *LABELS, *WEIGHTS, ROW_NAMES - {""})


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def is_usual(name: str) -> bool:
    return plain(name) in _USUAL


def is_id_name(name: str) -> bool:
    return any(plain(name) in names for names in IDS)


def best_named(names: Sequence[str], kind: tuple[set[str], ...], among: list[int]) -> list[int]:
    """The columns with the best names of a kind."""
    for usual in kind:
        if found := [column for column in among if plain(names[column]) in usual]:
            return found
    return []
