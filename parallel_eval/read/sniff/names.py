"""The column names that tools usually write. Case, blanks and punctuation do not count.

A name only proposes what a column is for; the values decide.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

# Of each kind, a name from the first set wins over one from the second.
IDS = (
    {"id", "objectid", "contig", "contigid", "contigname", "sequenceid", "member", "barcode", "featureid"},
    {"object", "sequence", "seqid", "seqname", "scaffold", "scaffoldid", "readid", "proteinid", "geneid", "otuid"}
    | {"accession", "cellid", "cellbarcode", "barcodes", "node", "nodeid", "recordid", "mentionid", "uniqueid"},
)
LABELS = (
    {"cluster", "clusterid", "clustername", "bin", "binid", "label", "class", "centroid", "taxon"},
    {"clusters", "labels", "binname", "classid", "representative", "genome", "genomeid", "family", "community"}
    | {"module", "taxonomy", "lineage", "celltype"},
)
# A table of metadata often holds both sides' labels. These names tell whose a column is.
_OF_CLUSTERS = re.compile(
    r".*clusters?(id|name|label)?|bin(id|name)?|(leiden|louvain|kmeans|h?dbscan).*|y?pred(icted|iction)?(label)?"
)
_OF_CLASSES = re.compile(r".*(truth|celltype|annotation)|(true|gold).*|ytrue|genome(id)?|phylum|family|genus|species")
WEIGHTS = ({"weight", "length", "contiglen", "contiglength", "abundance", "bp"}, {"len", "size", "count"})
# Splink's records are known by both together.
TWO_COLUMN_ID = ("sourcedataset", "uniqueid")
# What pandas, R and AnnData call row names that have no name of their own.
ROW_NAMES = {"", "index", "indexlevel0", "unnamed0", "rownames", "obsnames"}
# These show that a row is a header, but not what their columns are for.
_OTHER_NAMES = {"name", "group", "type", "category", "sample", "gene", "protein", "cell", "species", "annotation"}
_OTHER_NAMES |= {"truth", "gold", "pred", "predicted", "prediction", "leiden", "louvain", "value", "key"}
_USUAL = set().union(*IDS, *LABELS, *WEIGHTS, ROW_NAMES - {""}, _OTHER_NAMES)


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def is_usual(name: str) -> bool:
    return plain(name) in _USUAL


def merit(name: str, kind: tuple[set[str], ...]) -> int:
    """How strongly a name proposes a column for this kind of content. 0 is not at all."""
    return next((len(kind) - at for at, names in enumerate(kind) if plain(name) in names), 0)


def is_id_name(name: str) -> bool:
    return merit(name, IDS) > 0


def is_name_of_side(name: str, *, is_gold: bool) -> bool:
    return bool((_OF_CLASSES if is_gold else _OF_CLUSTERS).fullmatch(plain(name)))


def best_named(names: Sequence[str], kind: tuple[set[str], ...], among: Sequence[int]) -> list[int]:
    """The columns with the best names of a kind."""
    merits = {column: merit(names[column], kind) for column in among}
    best = max(merits.values(), default=0)
    return [column for column in among if merits[column] == best > 0]
