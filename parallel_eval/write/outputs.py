"""The files that a run writes. The master opens all at the start and names them together at the end."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from parallel_eval.errors import Failure, InputError
from parallel_eval.request.outputs import Output, OutputFile, OutputFiles
from parallel_eval.results.result import Result
from parallel_eval.score.products import Product, TableRows
from parallel_eval.write.pending import PendingFile
from parallel_eval.write.rows import SEPARATORS, as_delimited, as_json

if TYPE_CHECKING:
    from parallel_eval.write.saved import MatrixWriter
    from parallel_eval.write.tables import TableWriter


class Outputs:
    """The writers of tables, matrices and the report are imported when needed, since their libraries are large."""

    def __init__(self) -> None:
        self._files: dict[OutputFile, PendingFile] = {}
        self._tables: dict[OutputFile, TableWriter] = {}
        self._matrices: MatrixWriter | None = None

    def open(self, wanted: OutputFiles) -> None:
        for output in wanted.files:
            file = PendingFile(output.path, output.kind.option)
            twins = [other for other, known in self._files.items() if known.target == file.target]
            if twins:
                file.close()
                options = f"{twins[0].kind.option} and {output.kind.option}"
                raise InputError(f"{options} both name {file.name}. Give each its own file.")
            self._files[output] = file

    def refuse_inputs(self, inputs: list[str]) -> None:
        """`inputs` are paths, directories too."""
        for output, file in self._files.items():
            if file.target.exists() and any(_holds(Path(path), file.target) for path in inputs):
                raise InputError(
                    f"{output.kind.option} {file.name} is also an input, and would be overwritten. Choose another."
                )

    def _of_kind(self, kind: Output) -> list[tuple[OutputFile, PendingFile]]:
        return [(output, file) for output, file in self._files.items() if output.kind is kind]

    def write(self, product: Product) -> None:
        """Passes over what no file was asked for."""
        if isinstance(product, TableRows):
            for output, file in self._of_kind(product.table):
                if output not in self._tables:
                    from parallel_eval.write.tables import TableWriter

                    self._tables[output] = TableWriter(file, SEPARATORS.get(output.suffix))
                self._tables[output].write(product.columns)
            return
        for _, file in self._of_kind(Output.SAVED_MATRIX):
            from parallel_eval.write.saved import MatrixWriter, SavedEntry, cell_tables

            matrix = product.matrix
            self._matrices = self._matrices or MatrixWriter(file, weighted=matrix.weighted)
            entry = SavedEntry(
                product.name, product.position, product.sample, matrix.left_out, product.gold, product.by, product.group
            )
            self._matrices.write(entry, cell_tables(matrix))

    def publish(self, result: Result, announce: Callable[[Result], None] | None) -> None:
        """Writes the scores and the report, and then gives every file its name.

        `announce` comes between the two: a run that cannot print its result has failed, and must replace nothing.
        """
        for output, file in self._of_kind(Output.SCORES):
            separator = SEPARATORS.get(output.suffix)
            file.write_text(as_delimited(result, separator) if separator else as_json(result))
        for _, file in self._of_kind(Output.REPORT):
            from parallel_eval.write.report.page import as_page

            file.write_text(as_page(result))
        self._close_writers()
        for file in self._files.values():
            file.flush()
        if announce:
            announce(result)
        for file in self._files.values():
            file.stage()
        for file in self._files.values():
            file.publish()

    def _close_writers(self) -> None:
        tables, matrices = self._tables, self._matrices
        self._tables, self._matrices = {}, None
        for table in tables.values():
            table.close()
        if matrices:
            matrices.close()

    def close(self) -> None:
        """Whatever was not published disappears."""
        with contextlib.suppress(Failure):
            self._close_writers()
        for file in self._files.values():
            file.close()


def _holds(path: Path, file: Path) -> bool:
    """Whether `path` is that file, or a directory above it."""
    if path.is_dir():
        return file.is_relative_to(path.resolve())
    return path.exists() and file.samefile(path)
