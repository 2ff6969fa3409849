"""The files that a run writes. The master opens all at the start and names them together at the end."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING

from parallel_eval.data.columns import Array
from parallel_eval.data.wording import shown_path
from parallel_eval.errors import Failure, InputError
from parallel_eval.results.result import Result, Scores
from parallel_eval.score.matches import Details
from parallel_eval.write.pending import PendingFile
from parallel_eval.write.rows import as_delimited, as_json

if TYPE_CHECKING:
    from parallel_eval.write.saved import MatrixWriter
    from parallel_eval.write.tables import TableWriter

_TABLES = (".parquet", ".tsv", ".csv")
_SUFFIXES = {
    "--output": (".json", ".tsv", ".csv"),
    "--per-cluster": _TABLES,
    "--per-class": _TABLES,
    "--curve": _TABLES,
}
_OVERVIEWS = 6  # results that the report draws in detail


class Outputs:
    def __init__(self) -> None:
        self._files: dict[str, PendingFile] = {}
        self._suffixes: dict[str, str] = {}
        self._tables: dict[str, TableWriter] = {}
        self._matrices: MatrixWriter | None = None
        self._added = 0

    def open(self, paths: dict[str, str]) -> None:
        for option, path in paths.items():
            suffix = self._suffixes[option] = Path(path).suffix.lower()
            if suffix not in _SUFFIXES.get(option, [suffix]):
                raise InputError(f"{option} {shown_path(path)}: end the name in {' or '.join(_SUFFIXES[option])}.")
            file = PendingFile(path, option)
            twin = next((other for other, known in self._files.items() if known.target == file.target), None)
            self._files[option] = file
            if twin:
                raise InputError(f"{twin} and {option} both name {file.name}. Give each its own file.")

    def refuse_inputs(self, inputs: list[str]) -> None:
        """`inputs` are the paths as given, directories too."""
        for option, file in self._files.items():
            for path in map(Path, inputs):
                is_same = file.target.exists() and path.exists() and file.target.samefile(path)
                if is_same or (path.is_dir() and file.target.exists() and file.target.is_relative_to(path.resolve())):
                    raise InputError(
                        f"{option} {file.name} is also an input, and would be overwritten. Choose another."
                    )

    def _table(self, option: str) -> TableWriter:
        from parallel_eval.write.tables import TableWriter

        return self._tables.setdefault(option, TableWriter(self._files[option], self._suffixes[option]))

    def write_curve(self, columns: dict[str, Array]) -> None:
        self._table("--curve").write(dict(columns))

    def add(self, scores: Scores, details: Details, position: int) -> None:
        """Writes what needs the matrix, while it is at hand."""
        for kind in ("cluster", "class"):
            if f"--per-{kind}" in self._files:
                from parallel_eval.write.tables import line_tables

                for columns in line_tables(kind, scores, details):
                    self._table(f"--per-{kind}").write(columns)
        if "--save-matrix" in self._files:
            from parallel_eval.write.saved import MatrixWriter, cell_tables

            matrix = details.matrix
            self._matrices = self._matrices or MatrixWriter(self._files["--save-matrix"])
            self._matrices.write(
                cell_tables(matrix),
                matrix.weighted,
                name=scores.name,
                position=position,
                sample=scores.sample,
                not_in_gold=matrix.not_in_gold,
                unclustered_count=matrix.classless_unclustered,
            )
        self._added += 1
        if "--report" in self._files and self._added <= _OVERVIEWS:
            from parallel_eval.score.overview import overview

            scores.overview = overview(details)

    def publish(self, result: Result) -> None:
        if "--output" in self._files:
            suffix = self._suffixes["--output"]
            self._write(
                "--output", as_json(result) if suffix == ".json" else as_delimited(result, "\t,"[suffix == ".csv"])
            )
        if "--report" in self._files:
            from parallel_eval.write.report.page import as_page

            self._write("--report", as_page(result))
        self._close_writers()
        for file in self._files.values():
            file.stage()
        for file in self._files.values():
            file.publish()

    def _write(self, option: str, text: str) -> None:
        with self._files[option].writing() as stream:
            stream.write(text.encode())

    def _close_writers(self) -> None:
        writers: list[TableWriter | MatrixWriter] = [*self._tables.values(), *filter(None, [self._matrices])]
        self._tables, self._matrices = {}, None
        for writer in writers:
            writer.close()

    def close(self) -> None:
        with contextlib.suppress(Failure):
            self._close_writers()
        for file in self._files.values():
            file.close()
