"""The command: joins the other ranks, runs, and turns what happened into output and an exit status."""

from __future__ import annotations

import os
import signal
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from types import FrameType

from parallel_eval import pipeline
from parallel_eval.cli import arguments
from parallel_eval.cli.progress import showing_progress
from parallel_eval.cli.uses import to_request
from parallel_eval.errors import Failure, InputError
from parallel_eval.request.kinds import Request
from parallel_eval.results.result import Result
from parallel_eval.results.sections import as_text
from parallel_eval.results.summary import summary_sections
from parallel_eval.runtime.memory.allocation import keep_freed_buffers
from parallel_eval.runtime.meter import Activity
from parallel_eval.runtime.ranks import launch
from parallel_eval.runtime.ranks.base import Ranks
from parallel_eval.runtime.tuning import Tuning
from parallel_eval.version import VERSION
from parallel_eval.write.rows import as_delimited, as_json

Epilogue = Callable[[Result], str]  # gives lines to add below the text summary

_SIGNALS = {signal.SIGTERM: "SIGTERM (a time limit, or scancel)", signal.SIGINT: "an interrupt"}
_LET_THE_MASTER_SPEAK_SECONDS = 0.25


class _Stopped(BaseException):
    """Raised by a signal, whose number is its argument."""


def run_command(argv: Sequence[str], epilogue: Epilogue | None = None) -> int:
    """Returns the exit status."""
    try:
        ranks = Ranks() if "--serial" in argv else launch.connect()
    except InputError as error:
        # Without MPI the processes cannot agree, so the launcher's own numbering picks the one that speaks.
        if launch.launched_as_first():
            _complain(str(error))
        else:
            time.sleep(2)
        return error.status
    keep_freed_buffers()
    activity, status = Activity(), 0
    for number in _SIGNALS:
        signal.signal(number, _stop)
    try:
        try:
            _run(ranks, argv, activity, epilogue)
        except Failure as error:
            ranks.fail(error)
    except Failure as error:
        if ranks.is_master:
            _complain(str(error))
        status = error.status
    except _Stopped as stop:
        if ranks.is_master:
            _complain(f"stopped by {_SIGNALS[stop.args[0]]} while {activity.what}.")
        elif ranks.size > 1:
            time.sleep(_LET_THE_MASTER_SPEAK_SECONDS)
        ranks.abort(1)
        return 1
    except BaseException as error:
        if isinstance(error, MemoryError):
            cause = "ran out of memory; give a smaller --memory"
        else:
            cause = "failed unexpectedly"
            traceback.print_exc()
        _complain(f"rank {ranks.rank} {cause} while {activity.what}.")
        ranks.abort(1)
        return 1
    ranks.close()
    return status


def _stop(number: int, frame: FrameType | None) -> None:
    for known in _SIGNALS:
        signal.signal(known, signal.SIG_IGN)
    raise _Stopped(number)


def _complain(message: str, kind: str = "error") -> None:
    print(f"parallel-eval: {kind}: {message}", file=sys.stderr, flush=True)


def _run(ranks: Ranks, argv: Sequence[str], activity: Activity, epilogue: Epilogue | None) -> None:
    parsed = arguments.parse(argv)
    text = ""
    warnings: list[str] = []
    if parsed.help:
        text = arguments.build_parser().format_help()
    elif parsed.version:
        text = f"parallel-eval {VERSION}\nMPI library: {launch.describe_library()}\n"
    elif parsed.check:
        text, warnings = _check(ranks, to_request(parsed.uses), parsed.format)
    else:
        with _progress(ranks, activity, parsed.quiet):
            result = pipeline.run(ranks, to_request(parsed.uses), activity)
        if result:
            text, warnings = _formatted(result, parsed.format, epilogue), result.warnings
    if ranks.is_master:
        _print(text)
        for warning in warnings:
            _complain(warning, "warning")
    ranks.share()  # the others wait to hear whether printing failed


def _check(ranks: Ranks, request: Request, kind: str) -> tuple[str, list[str]]:
    from parallel_eval.cli.check import preview

    if kind == "tsv":
        raise InputError("--check prints text or json, so --format tsv does not apply to it.")
    found = preview(ranks, request)
    return (found.as_json() if kind == "json" else found.as_text()) + "\n", found.warnings


def _formatted(result: Result, kind: str, epilogue: Epilogue | None) -> str:
    if kind == "json":
        return as_json(result)
    if kind == "tsv":
        return as_delimited(result, "\t")
    summary = as_text(summary_sections(result)) + "\n"
    return summary + epilogue(result) if epilogue else summary


def _progress(ranks: Ranks, activity: Activity, quiet: bool) -> AbstractContextManager[None]:
    if quiet or not ranks.is_master:
        return nullcontext()
    as_bar = ranks.size == 1 and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
    return showing_progress(activity, sys.stderr, Tuning().overridden().progress_after_ms / 1000, as_bar=as_bar)


def _print(text: str) -> None:
    try:
        # Its own buffer, so that text which could not be written is not tried again at exit.
        with open(
            sys.stdout.fileno(), "w", encoding=sys.stdout.encoding, errors="backslashreplace", closefd=False
        ) as out:
            out.write(text)
    except BrokenPipeError:
        pass  # as under `| head`
    except OSError as error:
        raise Failure(f"Cannot write to standard output: {error.strerror}.") from None
