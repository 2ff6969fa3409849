"""The command line, and its help."""

from __future__ import annotations

import argparse
import textwrap
from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import Any, NoReturn

from parallel_eval.data.wording import shown_path
from parallel_eval.errors import InputError
from parallel_eval.read.registry import LABEL_FORMATS
from parallel_eval.request.inputs import Paths
from parallel_eval.request.kinds import CutWeights, Duplicates, Request, Root, Unclustered
from parallel_eval.request.parse import parse_request
from parallel_eval.score.indices import INDICES

_OPENING = """\
examples:
  parallel-eval -c bins.csv -g gold.csv
  mpirun -n 16 parallel-eval -c bins.csv -g gold.csv -o scores.json --report report.html
  parallel-eval -c run1.tsv -c run2.tsv -g gold.binning --per-cluster bins.tsv
  parallel-eval -c cells.h5ad --clustered-label leiden -g cells.h5ad --gold-label cell_type
  parallel-eval --tree linkage.npy -g labels.npy --cuts 10,100 --curve cuts.tsv

Scores a clustering against a gold standard, exactly, at any size. Formats, separators and headers are
recognised, and the summary says how each file was read."""

# These steer the command itself, and are no part of a request.
_OF_THE_COMMAND = ("format", "check", "serial", "quiet", "version", "help")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{shown_path(message)}. See parallel-eval --help.")


class _Once(argparse.Action):
    """For the paths of an input. argparse would let a second use silently replace the first."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option: str | None = None) -> None:
        if getattr(namespace, self.dest) is not None:
            parser.error(f"{option} is given twice; list all of its files after one {option}")
        setattr(namespace, self.dest, Paths(tuple(values)))


def _values(choices: type[StrEnum]) -> list[str]:
    return [choice.value for choice in choices]


def _list_of(kind: Callable[[str], Any]) -> Callable[[str], list[Any]]:
    def comma_separated(text: str) -> list[Any]:
        return [kind(item) for item in text.split(",") if item.strip()] or [kind(text)]

    comma_separated.__name__ = "comma-separated list"
    return comma_separated


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="parallel-eval",
        usage="parallel-eval (-c PATH... | --tree PATH) -g PATH... [options]\n"
        "       parallel-eval --matrix PATH... [options]",
        description=_OPENING,
        epilog=textwrap.fill(f"indices: {', '.join(INDICES)}", 110, subsequent_indent="  "),
        formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(prog, max_help_position=34, width=110),
        add_help=False,
        allow_abbrev=False,
    )
    for title, describe in (
        ("inputs", _inputs),
        ("reading them (COL is a name, or a number from 1)", _reading),
        ("scoring", _scoring),
        ("hierarchies", _hierarchies),
        ("outputs", _outputs),
        ("running", _running),
    ):
        describe(parser.add_argument_group(title).add_argument)
    return parser


# fmt: off
def _inputs(add: Callable[..., Any]) -> None:
    add("-c", "--clustered", nargs="+", action="append", metavar="PATH",
        help="the clustering; several paths or a directory are shards of it. Repeat -c to compare clusterings")
    add("-g", "--goldstandard", nargs="+", action=_Once, metavar="PATH", help="the gold standard")
    add("--tree", nargs=1, action=_Once, metavar="PATH",
        help="a dendrogram in place of -c: linkage, hclust, HDBSCAN, Newick or parent table")
    add("--matrix", nargs="+", action=_Once, metavar="PATH",
        help="a saved or K×S matrix in place of -c and -g; several are summed by label")
    add("--unclustered-count", type=int, metavar="U", help="the unclustered objects that a text matrix leaves out")
    add("--weight", metavar="COL", help="the gold (or --weights) column of whole-number weights, such as base pairs")
    add("--weights", nargs="+", action=_Once, metavar="PATH", help="a file of id,weight")


def _reading(add: Callable[..., Any]) -> None:
    for role, side in (("clustered", "the clustering"), ("gold", "the gold standard")):
        repeat = "; repeat it for one result a column" if role == "clustered" else ""
        add(f"--{role}-id", metavar="COL", help=f"the column of ids in {side}")
        add(f"--{role}-label", action="append", metavar="COL", help=f"its column of labels{repeat}")
        add(f"--{role}-format", choices=list(LABEL_FORMATS), metavar="F", help=", ".join(LABEL_FORMATS))
        add(f"--{role}-header", choices=("yes", "no"), metavar="yes|no", help="whether its first row names the columns")
        add(f"--{role}-separator", metavar="CHAR", help="a character, tab, space, or none for one column")
        add(f"--{role}-missing", action="append", metavar="V",
            help="a further label that means no label (repeatable); none switches the usual ones off")
        add(f"--{role}-depth", type=int, metavar="N", help="keep the first N parts of a lineage")
        add(f"--{role}-lineage-separator", metavar="CHAR", help="what stands between those parts; default: ;")
        add(f"--{role}-split", metavar="none", help="labels that look like lists of labels are single labels")
    add("--by-row", action="store_true", help="pair objects by row order, and ignore ids")
    add("--trim-ids", metavar="CHAR", help="cut all ids at the first such character; space drops FASTA descriptions")
    add("--duplicates", choices=_values(Duplicates), metavar="error|drop",
        help="for an id with two labels: stop (the default), or leave it without a label")


def _scoring(add: Callable[..., Any]) -> None:
    add("--unclustered", choices=_values(Unclustered), metavar="MODE",
        help="drop (the default: they count in recall only), singletons or one-cluster")
    add("--min-length", type=int, metavar="N", help="leave out gold objects whose weight is under N")
    add("--indices", type=_list_of(str), action="extend", metavar="A,B|all",
        help="default: all but ami and matching_accuracy")


def _hierarchies(add: Callable[..., Any]) -> None:
    add("--levels", action="store_true", help="the label columns, or a lineage's depths, are levels of a hierarchy")
    add("--cuts", type=_list_of(int), action="extend", metavar="K,K",
        help="full results for these numbers of clusters; default: the best cut")
    add("--cut-heights", type=_list_of(float), action="extend", metavar="H,H", help="full results at these heights")
    add("--keep-ties", action="store_true", help="keep merges at one height apart, as Higra does")
    add("--cut-weights", choices=_values(CutWeights), metavar="log|uniform", help="for the means; default: log")
    add("--root", choices=_values(Root), metavar="keep|midpoint", help="default: the midpoint, if a Newick is unrooted")
    add("--curve", metavar="PATH", help="the indices at every cut: .parquet, .tsv or .csv")


def _outputs(add: Callable[..., Any]) -> None:
    add("-o", "--output", metavar="PATH", help="all results: .json, .tsv or .csv")
    add("--format", choices=("text", "json", "tsv"), default="text", metavar="text|json|tsv",
        help="what standard output gets")
    add("--per-cluster", metavar="PATH", help="a row for each cluster: .parquet, .tsv or .csv")
    add("--per-class", metavar="PATH", help="a row for each class, likewise")
    add("--save-matrix", metavar="PATH", help="the summed matrix, as Parquet, for --matrix")
    add("--report", metavar="PATH", help="one HTML page that opens offline")


def _running(add: Callable[..., Any]) -> None:
    add("--memory", metavar="SIZE", help="the most that one rank may use, such as 300M or 4G; default: its allocation")
    add("--scratch", metavar="DIR", help="where to spill beyond that; default: TMPDIR")
    add("--check", action="store_true", help="read only the inputs' starts; say how they are read and what to ask for")
    add("--serial", action="store_true", help="run as one process even under a launcher, without MPI")
    add("--quiet", action="store_true", help="show no progress")
    add("--version", action="store_true", help="show the version and the MPI library")
    add("-h", "--help", action="store_true", help="show this help")
# fmt: on


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    # argparse takes -2,-1.5 for an option, and negated similarities are heights like that.
    joined: list[str] = []
    for argument in arguments:
        if joined[-1:] == ["--cut-heights"]:
            joined[-1] += f"={argument}"
        else:
            joined.append(argument)
    return build_parser().parse_args(joined)


def to_request(parsed: argparse.Namespace) -> Request:
    options: dict[str, Any] = {}
    for keyword, value in vars(parsed).items():
        if keyword in _OF_THE_COMMAND or value is None:
            continue
        if keyword == "clustered":
            options[keyword] = tuple(Paths(tuple(paths)) for paths in value)
        elif keyword.endswith("_header"):
            options[keyword] = value == "yes"
        else:
            options[keyword] = tuple(value) if isinstance(value, list) else value
    return parse_request(options)
