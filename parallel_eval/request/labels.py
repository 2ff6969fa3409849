"""From the options about one side's labels to its rules."""

from __future__ import annotations

from parallel_eval.data.codes import MAX_MISSING_LABELS, LabelRules
from parallel_eval.errors import InputError
from parallel_eval.request.inputs import Role
from parallel_eval.request.options import Options


def label_rules(options: Options, role: Role) -> LabelRules:
    missing, depth = options.take_all(f"{role}_missing"), options.take(f"{role}_depth")
    if depth is not None and depth < 1:
        raise InputError(f"{role.option('depth')} counts a lineage's parts from 1.")
    if len(missing) > MAX_MISSING_LABELS:
        raise InputError(f"{role.option('missing')} can be given at most {MAX_MISSING_LABELS} times.")
    return LabelRules.of(missing, minus_one=role is Role.CLUSTERING, depth=depth or 0)
