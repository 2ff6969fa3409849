"""Output files that are complete or absent, however the run ends."""

from __future__ import annotations

import contextlib
import errno
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from parallel_eval.data.wording import shown_path
from parallel_eval.errors import Failure, InputError


class PendingFile:
    """Written under no name at all, so that not even kill -9 leaves a part behind, and named at the end."""

    def __init__(self, path: str, option: str) -> None:
        self.name = shown_path(path)
        self.target = Path(os.path.realpath(path))
        self._staged: Path | None = None
        try:
            with contextlib.suppress(FileNotFoundError):
                if not stat.S_ISREG(self.target.stat().st_mode):
                    raise InputError(f"{option} {self.name} is a directory or a device. Name a regular file.")
            if self.target.exists() and not os.access(self.target, os.W_OK):
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
            self.stream: IO[bytes] = self._unnamed()
        except OSError as error:
            raise InputError(
                f"{option} {self.name} cannot be written: {error.strerror}. Choose another place."
            ) from None

    def _unnamed(self) -> IO[bytes]:
        with contextlib.suppress(AttributeError, OSError):
            return os.fdopen(os.open(self.target.parent, os.O_TMPFILE | os.O_RDWR, 0o666), "w+b")
        import tempfile

        return tempfile.TemporaryFile(dir=self.target.parent)

    @contextlib.contextmanager
    def writing(self) -> Iterator[IO[bytes]]:
        try:
            yield self.stream
        except OSError as error:
            raise Failure(f"Cannot write {self.name}: {error.strerror or error}.") from None

    def write_text(self, text: str) -> None:
        with self.writing() as stream:
            stream.write(text.encode())

    def stage(self) -> None:
        """Gives it a hidden name beside its target: the last step that can run out of room."""
        self._staged = staged = self.target.with_name(f".parallel-eval-{os.urandom(8).hex()}")
        with self.writing() as stream:
            stream.flush()
            os.fsync(stream.fileno())
            try:
                os.link(f"/proc/self/fd/{stream.fileno()}", staged, src_dir_fd=stream.fileno(), follow_symlinks=True)
            except OSError:
                # NFS, Lustre and macOS cannot name an open file.
                stream.seek(0)
                with staged.open("xb") as copy:
                    copy.writelines(iter(lambda: stream.read(1 << 20), b""))
                    copy.flush()
                    os.fsync(copy.fileno())
            if self.target.exists():
                staged.chmod(stat.S_IMODE(self.target.stat().st_mode))

    def publish(self) -> None:
        assert self._staged is not None
        with self.writing():
            self._staged.replace(self.target)

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self.stream.close()
        if self._staged:
            self._staged.unlink(missing_ok=True)
