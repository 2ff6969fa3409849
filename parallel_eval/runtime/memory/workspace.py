"""The ledger of a rank's large arrays, and its scratch files."""

from __future__ import annotations

import contextlib
import math
import mmap
import os
import weakref
from collections.abc import Iterator
from typing import IO, Protocol

import numpy as np
from numpy.typing import DTypeLike

from parallel_eval.data.columns import Array
from parallel_eval.data.wording import shown_path, shown_size
from parallel_eval.errors import Failure, InputError

_SMALL = 256 << 10
_HUGE_PAGE = 2 << 20


class Spillable(Protocol):
    def spill(self) -> None: ...


class Workspace:
    """Hands out arrays from `usable` bytes. What is spillable goes to disk when something else needs its room."""

    def __init__(self, budget: int, usable: int, scratch: str, spill_above: int) -> None:
        self.budget, self.usable, self.scratch = budget, usable, scratch
        self.held = 0
        self.spilled_bytes = 0
        self.spill_allowance: int | None = None  # the most that scratch may hold, where it is itself in memory
        self._scratch_files: weakref.WeakSet[IO[bytes]] = weakref.WeakSet()
        self._spill_above = spill_above
        self._spillable: list[weakref.ref[Spillable]] = []

    def can_spill(self, holder: Spillable) -> None:
        self._spillable = [known for known in self._spillable if known() is not None] + [weakref.ref(holder)]

    @property
    def free(self) -> int:
        return self.usable - self.held

    @property
    def free_for_records(self) -> int:
        """A quarter stays free, so that growing tables seldom have to push records out."""
        return min(self.usable * 3 // 4, self._spill_above) - self.held

    def budget_for(self, size: int) -> int:
        """The --memory that would leave `size` bytes usable; a larger budget also has larger buffers."""
        return self.budget - self.usable + size + min(max(size - self.usable, 0) // 2, 96 << 20) + (16 << 20)

    def require(self, size: int, purpose: str) -> None:
        """Makes room for `size` more bytes, or says what budget would."""
        for known in list(self._spillable):
            if size > self.free and (holder := known()) is not None:
                holder.spill()
        if size > self.free:
            # What failed is seldom the last thing to grow.
            raise self.too_small(2 * (self.held + size), purpose, " or so")

    def too_small(self, size: int, purpose: str, outlook: str = "") -> InputError:
        return InputError(
            f"The memory budget of {shown_size(self.budget)} a rank cannot hold {purpose}. "
            f"That needs --memory {shown_size(self.budget_for(size))}{outlook}."
        )

    def zeros(self, shape: tuple[int, ...], dtype: DTypeLike, purpose: str) -> Array:
        size = math.prod(shape) * np.dtype(dtype).itemsize
        if size >= _SMALL:
            self.require(size, purpose)
        return self.unchecked_zeros(shape, dtype)

    def unchecked_zeros(self, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
        """Mapped directly, so that the memory goes back to the system, and off the ledger, with the last view."""
        size = math.prod(shape) * np.dtype(dtype).itemsize
        if size < _SMALL:
            return np.zeros(shape, dtype)
        # Where memory is plentiful, even a small table gets a huge page: lookups in it then miss no TLB entry.
        if size > _HUGE_PAGE or self.free > 128 * _HUGE_PAGE:
            size += -size % _HUGE_PAGE
        region = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
        with contextlib.suppress(AttributeError, OSError):
            region.madvise(mmap.MADV_HUGEPAGE)
        self.held += size
        weakref.finalize(region, self._release, size)
        return np.frombuffer(region, dtype, math.prod(shape)).reshape(shape)

    def _release(self, size: int) -> None:
        self.held -= size

    @contextlib.contextmanager
    def using_scratch(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise Failure(
                f"Cannot spill to {shown_path(self.scratch)}: {error.strerror}. "
                "Choose a folder with more room with --scratch, or raise --memory."
            ) from None

    def scratch_file(self) -> IO[bytes]:
        """A file with no name, so that nothing stays behind however the process ends."""
        import tempfile  # not at the top: start-up is paid on every rank

        with self.using_scratch():
            file = tempfile.TemporaryFile(dir=self.scratch, buffering=0)  # noqa: SIM115
        self._scratch_files.add(file)
        return file

    def count_spill(self, size: int) -> None:
        """Called before `size` more bytes go to scratch."""
        self.spilled_bytes += size
        if self.spill_allowance is not None and self.spilled_bytes > self.spill_allowance:
            kept = sum(file.tell() for file in self._scratch_files if not file.closed)
            self.require_spill_allowance(kept + size)

    def require_spill_allowance(self, size: int) -> None:
        if self.spill_allowance is not None and size > self.spill_allowance:
            raise InputError(
                f"The run must spill, but {shown_path(self.scratch)} is itself in memory, and the job has only "
                f"{shown_size(self.spill_allowance)} a rank beside its budget of {shown_size(self.budget)}. "
                "Give a --scratch on a disk, or give the job more memory or nodes."
            )

    def scratch_room(self) -> int:
        """Checks that scratch can be written, and returns its free bytes."""
        try:
            self.scratch_file().close()
        except Failure as error:
            raise InputError(str(error)) from None
        disk = os.statvfs(self.scratch)
        return disk.f_bavail * disk.f_frsize
