"""The command line, and its help."""

from __future__ import annotations

import argparse
import textwrap
from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import Any, NoReturn

from parallel_eval.cli.uses import Use, given_twice
from parallel_eval.data.wording import quoted, shown_path
from parallel_eval.errors import InputError
from parallel_eval.read.registry import LABEL_FORMATS
from parallel_eval.request.covers import COVER_INDICES, Universe
from parallel_eval.request.inputs import Images
from parallel_eval.request.kinds import CutWeights, Duplicates, Root, Unclustered, Unit
from parallel_eval.request.sampling import Design
from parallel_eval.score.indices import INDICES

_OVERVIEW = """\
usage: parallel-eval -c CLUSTERING -g GOLD [options]

Scores a clustering against a gold standard, exactly, at any size. Formats, separators and headers
are recognised, and the summary says how each file was read.

examples:
  parallel-eval -c bins.csv -g gold.csv
  parallel-eval -c bins/ -c other_bins/ -g gold.csv --weights contigs.fasta
  parallel-eval -c cells.h5ad --clustered-label leiden -g cells.h5ad --gold-label cell_type
  parallel-eval --tree linkage.npy -g labels.npy --cuts 10,100
  mpirun -n 16 parallel-eval -c bins.csv -g gold.csv -o scores.json --report report.html

common options:
  -c PATH...             a clustering, match list or label image; repeat -c to compare several
  -g PATH...             the gold standard; several paths or a directory are shards of one input
  --tree PATH            a dendrogram in place of -c
  --clustered-label COL  the column of labels, by name or number; likewise --gold-label
  --weights PATH         a file of id,weight, or FASTA for the lengths
  --by COL               also a result for each value of this gold column, such as the donor
  --error-bars UNIT      objects, classes or groups: 95% intervals, and which clustering is ahead
  --overlap              an object may have several labels
  -o PATH                all results: .json, .tsv or .csv
  --report PATH          one HTML page that opens offline
  --check                only say how the inputs would be read

Every option: parallel-eval --help all. Or one topic, as in --help trees:
"""
_ALL = "all"
_HELP_WIDTH = 100

_Add = Callable[..., Any]
_SIDES = (("clustered", "the clustering"), ("gold", "the gold standard"))


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{shown_path(message)}. See parallel-eval --help, or --help all.")


class _Noted(argparse.Action):
    """Notes each use of an option, in order, since its place may matter and a second use may be a mistake."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option: str | None = None) -> None:
        namespace.uses.append(Use(self.dest, values))


def _values(choices: type[StrEnum]) -> list[str]:
    return [choice.value for choice in choices]


def _list_of(kind: Callable[[str], Any]) -> Callable[[str], list[Any]]:
    def comma_separated(text: str) -> list[Any]:
        return [kind(item) for item in text.split(",") if item.strip()] or [kind(text)]

    comma_separated.__name__ = "comma-separated list"
    return comma_separated


def build_parser(topic: str = _ALL) -> argparse.ArgumentParser:
    """With the options of one topic, it serves only to print their help."""
    parser = _Parser(
        prog="parallel-eval",
        usage="parallel-eval (-c PATH... | --tree PATH) -g PATH... [options]\n"
        "       parallel-eval --tree PATH --gold-tree PATH [options]\n"
        "       parallel-eval --matrix PATH... [options]",
        epilog=_index_names() if topic in (_ALL, "scoring") else None,
        formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(
            prog, max_help_position=32, width=_HELP_WIDTH
        ),
        add_help=False,
        allow_abbrev=False,
    )
    parser.register("action", None, _Noted)
    for name, (title, describe) in _TOPICS.items():
        if topic in (_ALL, name):
            describe(parser.add_argument_group(title).add_argument)
    return parser


def help_text(topic: str) -> str:
    """Without a topic, one screen with the common jobs."""
    if not topic:
        return f"{_OVERVIEW}  {', '.join(_TOPICS)}\n"
    if topic not in (_ALL, *_TOPICS):
        raise InputError(f"--help has no topic {quoted(topic)}. Give one of {_ALL}, {', '.join(_TOPICS)}.")
    return build_parser(topic).format_help()


def _index_names() -> str:
    lists = (f"indices: {', '.join(INDICES)}", f"with --overlap: {', '.join(COVER_INDICES)}")
    return "\n".join(textwrap.fill(names, _HELP_WIDTH, subsequent_indent="  ") for names in lists)


# fmt: off
def _inputs(add: _Add) -> None:
    add("-c", "--clustered", nargs="+", metavar="PATH",
        help="the clustering; several paths or a directory are shards of it. Repeat -c to compare clusterings")
    add("--name", metavar="TEXT", help="what to call the -c before it in the results")
    add("-g", "--goldstandard", nargs="+", metavar="PATH", help="the gold standard")
    add("--tree", nargs=1, metavar="PATH",
        help="a dendrogram in place of -c: linkage, hclust, HDBSCAN, Newick or parent table")
    add("--gold-tree", nargs=1, metavar="PATH", help="a second dendrogram in place of -g, to compare --tree with")
    add("--matrix", nargs="+", metavar="PATH",
        help="a saved or K×S matrix in place of -c and -g; several are summed by label")
    add("--unclustered-count", type=int, metavar="U", help="the unclustered objects that a text matrix leaves out")
    add("--weight", metavar="COL", help="the gold (or --weights) column of whole-number weights, such as base pairs")
    add("--weights", nargs="+", metavar="PATH", help="a file of id,weight, or FASTA or a .fai for the lengths")


def _reading(add: _Add) -> None:
    for role, side in _SIDES:
        repeat = "; repeat it for one result a depth" if role == "gold" else ""
        add(f"--{role}-id", metavar="COL", help=f"the column of ids in {side}; repeat it for an id of several columns")
        add(f"--{role}-label", metavar="COL", help="its column of labels; repeat it for one result a column")
        add(f"--{role}-format", choices=list(LABEL_FORMATS), metavar="F", help=", ".join(LABEL_FORMATS))
        add(f"--{role}-header", choices=("yes", "no"), metavar="yes|no", help="whether its first row names the columns")
        add(f"--{role}-separator", metavar="CHAR", help="a character, tab, space, or none for one column")
        add(f"--{role}-missing", metavar="V",
            help="a further label that means no label (repeatable); none switches the usual ones off")
        add(f"--{role}-depth", type=int, metavar="N", help=f"keep the first N parts of a lineage{repeat}")
        add(f"--{role}-lineage-separator", metavar="CHAR", help="what stands between those parts; default: ;")
    add("--by-row", nargs=0, help="pair objects by row order, and ignore ids")
    add("--shift-ids", type=int, metavar="N", help="add N to the clustering's ids, such as ids from 0")
    add(
        "--trim-ids",
        metavar="CHAR",
        help="cut all ids at the first such character; space drops FASTA descriptions; uniprot keeps the accession",
    )
    add("--duplicates", choices=_values(Duplicates), metavar="error|drop",
        help="for an id with two labels: stop (the default), or leave it without a label")


def _scoring(add: _Add) -> None:
    add("--unclustered", choices=_values(Unclustered), metavar="MODE",
        help="drop (the default: they count in recall only), singletons or one-cluster")
    add("--by", metavar="COL", help="a gold column, such as the donor: also a result for each group, and their mean")
    add("--error-bars", choices=_values(Unit), metavar="UNIT",
        help="objects, classes or groups: 95%% intervals, and which clustering is ahead")
    add("--indices", type=_list_of(str), metavar="A,B|all",
        help="default: all but ami and matching_accuracy; with --overlap, all but omega and bcubed_*")
    add("--gold-sample", choices=_values(Design), metavar="uniform|size",
        help="how the gold classes were drawn; the strict scores become estimates, with standard errors")
    add("--gold-draws", type=int, metavar="M", help="the number of draws by size, if some met a class again")


def _binning(add: _Add) -> None:
    add("--min-length", type=int, metavar="N", help="leave out gold objects whose weight is under N")
    add("--filter", type=float, metavar="P", help="average purity skips the smallest bins, up to P%% of the weight")
    add("--remove-genomes", metavar="PATH", help="genomes to leave out: one a line, perhaps with a tab and its kind")
    add("--keyword", metavar="TEXT", help="leave out only those of this kind")
    add("--min-completeness", type=_list_of(float), metavar="P,P",
        help="of a recovered genome, in %%; default: 50,70,90")
    add("--max-contamination", type=_list_of(float), metavar="P,P", help="likewise; default: 10,5")


def _hierarchies(add: _Add) -> None:
    add("--levels", nargs=0, help="the label columns, or a lineage's depths, are levels of a hierarchy")
    add("--cuts", type=_list_of(int), metavar="K,K",
        help="full results for these numbers of clusters; default: the best cut")
    add("--cut-heights", type=_list_of(float), metavar="H,H", help="full results at these heights")
    add("--keep-ties", nargs=0, help="keep merges at one height apart, as Higra does")
    add("--cut-weights", choices=_values(CutWeights), metavar="log|uniform", help="for the means; default: log")
    add("--root", choices=_values(Root), metavar="keep|midpoint", help="default: the midpoint, if a Newick is unrooted")
    add("--curve", metavar="PATH", help="the indices at every cut or threshold: .parquet, .tsv or .csv")


def _match_lists(add: _Add) -> None:
    for role, side in _SIDES:
        add(f"--{role}-ends", type=_list_of(str), metavar="A,B", help=f"the two columns of ids in {side}")
    add("--clustered-score", metavar="COL", help="a link counts if this is at least the threshold")
    add("--clustered-distance", metavar="COL", help="a link counts if this is at most the threshold")
    for name in ("score", "distance"):  # so that they are refused with the reason
        add(f"--gold-{name}", help=argparse.SUPPRESS)
    add("--thresholds", type=_list_of(float), metavar="T,T", help="full results at these; default: the best")
    add("--two-sources", nargs=0, help="the left and right ids of both lists come from different tables")


def _overlap(add: _Add) -> None:
    add("--overlap", nargs=0, help="an object may have several clusters and several classes")
    add("--universe", choices=_values(Universe), metavar="gold|union",
        help="with --overlap, score the objects with a class (the default), or with any label")
    for role, side in _SIDES:
        add(f"--{role}-split", metavar="CHAR",
            help=f"what separates several labels in {side}; none: what looks like a list is one label")


def _images(add: _Add) -> None:
    add("--images", choices=_values(Images), metavar="stack|separate",
        help="several TIFF files are slices of one volume, or images that are paired by name")
    add("--background", metavar="V|none", help="the label that is no object; default: 0")


def _outputs(add: _Add) -> None:
    add("-o", "--output", metavar="PATH", help="all results: .json, .tsv or .csv (repeatable)")
    add("--format", choices=("text", "json", "tsv"), metavar="text|json|tsv",
        help="what standard output gets")
    add("--per-cluster", metavar="PATH", help="a row for each cluster: .parquet, .tsv or .csv")
    add("--per-class", metavar="PATH", help="a row for each class, likewise")
    add("--per-object", metavar="PATH", help="a row for each object, and whether it was misplaced, likewise")
    add("--save-matrix", metavar="PATH", help="the summed matrix, as Parquet, for --matrix")
    add("--report", metavar="PATH", help="one HTML page that opens offline")


def _running(add: _Add) -> None:
    add("--memory", metavar="SIZE", help="the most that one rank may use, such as 300M or 4G; default: its allocation")
    add("--scratch", metavar="DIR", help="where to spill beyond that; default: TMPDIR")
    add("--threads", type=int, metavar="N", help="threads in each process; default: its cores, or 1 under a launcher")
    add("--check", action="store_true", help="read only the inputs' starts; say how they are read and what to ask for")
    add("--serial", action="store_true", help="run as one process even under a launcher, without MPI")
    add("--quiet", action="store_true", help="show no progress")
    add("--version", action="store_true", help="show the version and the MPI library")
    add("-h", "--help", nargs="?", const="", action="store", metavar="TOPIC",
        help="show the common options, those of a topic, or all")
# fmt: on


_TOPICS: dict[str, tuple[str, Callable[[_Add], None]]] = {
    "inputs": ("inputs", _inputs),
    "reading": ("reading the inputs (COL is a name, or a number from 1)", _reading),
    "scoring": ("scoring", _scoring),
    "binning": ("genome binning, with --weights or --weight", _binning),
    "trees": ("trees and levels, with --tree or --levels", _hierarchies),
    "links": ("match lists: pairs of ids, perhaps with scores", _match_lists),
    "overlap": ("overlapping clusters", _overlap),
    "images": ("label images and volumes", _images),
    "outputs": ("outputs", _outputs),
    "running": ("running", _running),
}


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    """The switches of the command itself are attributes; all options of the request are in `uses`."""
    # argparse takes -2,-1.5 for an option, and negated similarities are heights like that.
    joined: list[str] = []
    for argument in arguments:
        if joined[-1:] in (["--cut-heights"], ["--thresholds"]):
            joined[-1] += f"={argument}"
        else:
            joined.append(argument)
    parsed = build_parser().parse_args(joined, argparse.Namespace(uses=[]))
    formats = [use.value for use in parsed.uses if use.keyword == "format"]
    if len(formats) > 1:
        raise given_twice("format")
    parsed.format = formats[0] if formats else "text"
    parsed.uses = [use for use in parsed.uses if use.keyword != "format"]
    return parsed
