"""The kernels' stubs, which mypy trusts, describe the compiled modules."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
KERNELS = sorted(source.stem for source in (ROOT / "parallel_eval" / "kernels").glob("*.pyx"))


@pytest.mark.slow
def test_the_stubs_match_the_kernels():
    pytest.importorskip("mypy")
    modules = [f"parallel_eval.kernels.{kernel}" for kernel in KERNELS]
    command = [sys.executable, "-m", "mypy.stubtest", "--concise", "--mypy-config-file", "pyproject.toml", *modules]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
