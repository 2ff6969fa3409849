"""Two tables of several columns, of which the same one may have been read on both sides."""

from __future__ import annotations

from parallel_eval.data.wording import listed, quoted
from parallel_eval.errors import InputError
from parallel_eval.read.sniff.names import IDS, ROW_NAMES, WEIGHTS, merit, plain
from parallel_eval.read.source import Source

_SHOWN_COLUMNS = 5


def check_is_no_copied_column(clustering: Source, gold: Source) -> None:
    """For two inputs that agree on every object. That is no finding if a guess took one column twice."""
    guessed = [source for source in (gold, clustering) if source.labels_are_guessed]
    have_choice = _other_columns(clustering) and _other_columns(gold)
    if guessed and have_choice and plain(clustering.label_names[0]) == plain(gold.label_names[0]):
        options = " and ".join(source.role.option("label") for source in guessed)
        raise InputError(
            f"The column {quoted(gold.label_names[0])} was read from both {clustering.name} and {gold.name}, and they "
            f"agree on every object, as copies would. {guessed[0].name} also has "
            f"{listed(_other_columns(guessed[0]), _SHOWN_COLUMNS)}. Name the labels with {options}, even if it is "
            "that column."
        )


def _other_columns(source: Source) -> list[str]:
    """Those that were not read, and might hold labels."""
    schema = source.schema
    if schema.fixed:
        return []
    taken = {*source.selection.columns(), schema.row_names}
    return [
        quoted(name)
        for column, name in enumerate(schema.names or ())
        if column not in taken and plain(name) not in ROW_NAMES and not merit(name, IDS) and not merit(name, WEIGHTS)
    ]
