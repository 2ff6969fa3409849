"""The scores as JSON, TSV or CSV."""

from __future__ import annotations

import csv
import io
import json
import re

from parallel_eval.results.result import Result

SEPARATORS = {".tsv": "\t", ".csv": ","}  # by a file's suffix
# A spreadsheet would run such text, so it gets a leading apostrophe, unless it is a plain number.
FORMULA = r"^[=+\-@\t\r]"
NUMERAL = r"^[+-]?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?$"


def as_json(result: Result) -> str:
    return json.dumps(result.to_dict(), indent=2, allow_nan=False) + "\n"


def as_delimited(result: Result, separator: str) -> str:
    rows, text = result.to_rows(), io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator="\n")
    writer.writerow(rows[0])
    writer.writerows([_as_text(value) if isinstance(value, str) else value for value in row.values()] for row in rows)
    return text.getvalue()


def _as_text(value: str) -> str:
    return f"'{value}" if re.match(FORMULA, value) and not re.match(NUMERAL, value) else value
