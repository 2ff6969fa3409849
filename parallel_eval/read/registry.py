"""The one table of formats. The help, the docs' list and the recognition of files all follow from it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from parallel_eval.read.formats import bioboxes, clstr, fai, fasta, groups, h5ad, infomap, ipc, npy, parquet, table, uc
from parallel_eval.read.formats.named_groups.part import is_named_groups, open_named_groups
from parallel_eval.read.io.files import File
from parallel_eval.read.matrices import files as matrices
from parallel_eval.read.matrices.cells import MatrixPart
from parallel_eval.read.opening import Opened, Opening, Start
from parallel_eval.read.trees import files as trees
from parallel_eval.read.trees import newick
from parallel_eval.read.trees.dendrogram import Dendrogram
from parallel_eval.runtime.memory.allocation import MasterBudget


class Format(NamedTuple):
    """A format, with a reader for each thing that it can hold: labels, a tree, or matrices."""

    name: str
    recognise: Callable[[Start], bool]
    open: Callable[[Sequence[File], Opening], Opened] | None = None
    read_tree: Callable[[File, MasterBudget], Dendrogram] | None = None
    open_matrices: Callable[[File, MasterBudget], list[MatrixPart]] | None = None
    opens_on_all_ranks: bool = False  # rather than on the master alone
    takes_whole_input: bool = False  # it gets the input's other files too, and may leave them out
    library: str | None = None  # slow to load, so that all ranks should load it at the same time


# A file is of the first format that recognises it.
# fmt: off
FORMATS = (
    Format("parquet", parquet.is_parquet, parquet.open_parquet, trees.from_parquet, matrices.from_parquet,
           library="pyarrow.parquet"),
    Format("arrow", ipc.is_ipc, ipc.open_ipc, trees.from_ipc, matrices.from_ipc, library="pyarrow"),
    Format("npy", npy.is_npy, npy.open_npy, trees.from_npy, matrices.from_npy),
    Format("h5ad", h5ad.is_hdf5, h5ad.open_h5ad),
    Format("newick", newick.is_newick, read_tree=newick.read_newick),
    Format("bioboxes", bioboxes.is_bioboxes, bioboxes.open_bioboxes, opens_on_all_ranks=True),
    Format("clstr", clstr.is_clstr, clstr.open_clstr),
    Format("uc", uc.is_uc, uc.open_uc),
    Format("fasta", fasta.is_fasta, fasta.open_fasta, takes_whole_input=True),
    Format("fai", fai.is_fai, fai.open_fai),
    Format("infomap", infomap.is_infomap, infomap.open_infomap),
    Format("named-groups", is_named_groups, open_named_groups),
    Format("groups", groups.is_groups, groups.open_groups),
    Format("table", table.is_table, table.open_tables, trees.from_text, matrices.from_text),
)
# fmt: on
LABEL_FORMATS = {entry.name: entry for entry in FORMATS if entry.open}
TREE_FORMATS = [entry for entry in FORMATS if entry.read_tree]
MATRIX_FORMATS = [entry for entry in FORMATS if entry.open_matrices]


def recognise(file: File, among: Sequence[Format]) -> Format:
    """Every list of formats ends with the table, which takes any file."""
    start = Start.of(file)
    return next(entry for entry in among if entry.recognise(start))
