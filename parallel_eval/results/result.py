"""Results, as plain data."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple, TypedDict

from parallel_eval.version import VERSION


class Counts(TypedDict):
    objects: int
    unclustered: int
    not_in_gold: int | None  # None among weighted counts: such objects have no weight
    clusters: int
    classes: int
    cells: int


class Pairs(TypedDict):
    """Unordered pairs. The first letter is for the cluster and the second for the class: same or different."""

    ss: int
    sd: int
    ds: int
    dd: int


@dataclass
class Measures:
    counts: Counts
    pairs: Pairs
    indices: dict[str, float | None]


@dataclass
class LargestCluster:
    label: str | None  # None where several are as large
    size: int
    ties: int


@dataclass
class Account:
    """What became of the objects, beyond the counts. It names labels, so it stands apart from the scores."""

    unclustered_as: str = "drop"
    largest_cluster: LargestCluster | None = None
    unclustered_examples: list[str] = field(default_factory=list)
    not_in_gold_examples: list[str] = field(default_factory=list)
    missing_in_clustering: dict[str, int] = field(default_factory=dict)  # objects, by spelling
    missing_in_gold: dict[str, int] = field(default_factory=dict)


class Mistake(NamedTuple):
    """A cluster that merges classes, or a class that is split over clusters."""

    label: str
    size: int
    parts: int
    main_part: str
    main_size: int


class Overview(NamedTuple):
    clusters: list[str]
    classes: list[str]
    cells: list[list[int]]  # with a last column for other classes, and last rows for other clusters and for none
    cluster_sizes: list[tuple[int, int]]
    class_sizes: list[tuple[int, int]]
    merges: list[Mistake]
    splits: list[Mistake]


@dataclass
class Scores(Measures):
    """One clustering, sample, level or cut."""

    name: str
    sample: str | None
    weighted: Measures | None = None
    binning: dict[str, Any] | None = None
    account: Account = field(default_factory=Account, repr=False, compare=False)
    overview: Overview | None = field(default=None, repr=False, compare=False)

    @property
    def title(self) -> str:
        return f"{self.name} ({self.sample})" if self.sample else self.name

    def to_dict(self) -> dict[str, Any]:
        own = {"name": self.name, "sample": self.sample, **asdict(Measures(self.counts, self.pairs, self.indices))}
        return own if self.weighted is None else {**own, "weighted": asdict(self.weighted), "binning": self.binning}


@dataclass(repr=False)
class Result:
    """Everything that a run found. With one entry in `results`, its counts, pairs and indices are at hand here too."""

    results: list[Scores]
    hierarchy: dict[str, Any] | None = None
    inputs: list[dict[str, Any]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    run: dict[str, Any] = field(default_factory=dict, compare=False)
    curve_outline: dict[str, list[float]] | None = field(default=None, compare=False)  # a few hundred of the cuts

    @property
    def _only(self) -> Scores:
        if len(self.results) != 1:
            raise ValueError(f"There are {len(self.results)} results; pick one from .results.")
        return self.results[0]

    @property
    def counts(self) -> Counts:
        return self._only.counts

    @property
    def pairs(self) -> Pairs:
        return self._only.pairs

    @property
    def indices(self) -> dict[str, float | None]:
        return self._only.indices

    @property
    def weighted(self) -> Measures | None:
        return self._only.weighted

    @property
    def binning(self) -> dict[str, Any] | None:
        return self._only.binning

    def to_dict(self) -> dict[str, Any]:
        """What the command writes as JSON."""
        return {
            "version": VERSION,
            "results": [scores.to_dict() for scores in self.results],
            **({} if self.hierarchy is None else {"hierarchy": self.hierarchy}),
            "accounts": [asdict(scores.account) for scores in self.results],
            "inputs": self.inputs,
            "warnings": self.warnings,
            "run": self.run,
        }

    def to_rows(self) -> list[dict[str, Any]]:
        """One flat row for each result."""
        rows = []
        for scores in self.results:
            row = {"name": scores.name, "sample": scores.sample, **scores.counts, **scores.pairs, **scores.indices}
            if scores.weighted and scores.binning:
                weighted = {**scores.weighted.counts, **scores.weighted.pairs, **scores.weighted.indices}
                row |= {f"weighted_{key}": value for key, value in weighted.items() if key != "not_in_gold"}
                row |= {key: value for key, value in scores.binning.items() if key != "recovered"}
                for entry in scores.binning["recovered"]:
                    row[f"recovered_{100 * entry['completeness']:.0f}_{100 * entry['contamination']:.0f}"] = entry[
                        "bins"
                    ]
            for key, value in (self.hierarchy or {}).items():
                parts = {f"{key}_{part}": value[part] for part in value} if isinstance(value, dict) else {key: value}
                row |= {f"hierarchy_{name}": part for name, part in parts.items()}
            rows.append(row)
        return rows

    def to_arrow(self) -> Any:
        """`to_rows` as a pyarrow.Table. Pair counts are decimals, since they outgrow int64."""
        import pyarrow as pa

        rows = self.to_rows()
        exact = {prefix + name for prefix in ("", "weighted_") for name in Pairs.__annotations__}
        return pa.table(
            {key: pa.array([row[key] for row in rows], pa.decimal128(38) if key in exact else None) for key in rows[0]}
        )

    def __repr__(self) -> str:
        from parallel_eval.results.summary import summary

        return summary(self)

    def _repr_html_(self) -> str:
        from parallel_eval.results.summary import summary_html

        return summary_html(self)
