"""What a row for each object asks of the plan: each row's id, and its true number."""

from __future__ import annotations

from parallel_eval.plan.model import Group, Plan
from parallel_eval.plan.row_index import with_index_checked
from parallel_eval.read.formats.columnar import SlicedPart
from parallel_eval.read.source import RowNumbers
from parallel_eval.runtime.job import Job


def for_listing_objects(job: Job, plan: Plan, *, start_only: bool) -> Plan:
    """All ranks call it."""
    return plan._replace(groups=tuple(_amended(job, group, start_only) for group in plan.groups))


def _amended(job: Job, group: Group, start_only: bool) -> Group:
    group = group._replace(lists_objects=True)
    index = None if start_only else group.source_of_ids
    if index and with_index_checked(job, index).row_numbers == RowNumbers(counts_from=0):
        group = group._replace(source_of_ids=None)  # it says no more than the rows' numbers
    if any(isinstance(part, SlicedPart) and part.in_fortran_order for part in group.gold.parts):
        group = group._replace(paired=None)  # only the join numbers such an array's elements as numpy does
    return group
