"""Text that is partitioned by its label, which then lies only in the names of its folders."""

from __future__ import annotations

from parallel_eval.data.wording import printable
from parallel_eval.errors import InputError
from parallel_eval.plan.model import Plan
from parallel_eval.read.formats.frames import partition_keys
from parallel_eval.read.sniff.names import LABELS, is_name_of_side, merit
from parallel_eval.request.inputs import Role
from parallel_eval.request.kinds import Request


def check_no_label_is_in_folders(request: Request, plan: Plan) -> None:
    """Only Parquet and Arrow get their keys as columns. In text, some other column must not be scored instead."""
    guessed = {side.role for side in request.sides() if any(label.name is None for label in side.labels)}
    for source in plan.sources():
        if source.role not in guessed or not source.is_delimited_text:
            continue
        names = source.schema.names or ()
        if names and any(_names_labels(names[column], source.role) for column in source.selection.labels):
            continue
        keys = [key for key in partition_keys(source.files) if key not in names]
        if found := [key for key in keys if _names_labels(key, source.role)]:
            raise InputError(
                f"{source.name} is partitioned into folders named {printable(found[0])}=..., which are read as "
                "a column only for Parquet and Arrow. If those are the labels, save it as Parquet; "
                f"otherwise name their column with {source.role.option('label')}."
            )


def _names_labels(name: str, role: Role) -> bool:
    return merit(name, LABELS) > 0 or is_name_of_side(name, is_gold=role is Role.GOLD)
