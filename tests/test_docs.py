"""The manual's `sh` and `python` examples run on the demo's data. The `bash` ones need a cluster or a clone."""

import re
import sys
import textwrap

import pytest
from helpers import ROOT, execute, launcher, write

from parallel_eval.cli.arguments import build_parser
from parallel_eval.score.indices import INDICES

PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
MANUAL = "\n".join(path.read_text() for path in PAGES.values())


def examples(page, language):
    blocks = re.findall(rf"^ *```{language}\n(.*?)^ *```", PAGES[page].read_text(), re.DOTALL | re.MULTILINE)
    return [textwrap.dedent(block) for block in blocks]


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page, "(?:sh|python)")])
def test_examples(page):
    assert execute([sys.executable, ROOT / "scripts/example_data.py", "."]).returncode == 0
    parallel = [block for block in examples(page, "python") if block.startswith("# mpirun")]
    serial = "\n".join(block for block in examples(page, "python") if block not in parallel)
    for command in (
        ["bash", "-e", "-c", "\n".join(examples(page, "sh"))],
        [sys.executable, write("serial.py", serial)],
        *([*launcher(2), sys.executable, "-m", "mpi4py", "-c", block] for block in parallel),
    ):
        done = execute(command)
        assert done.returncode == 0, done.stderr


def test_every_index_and_option_is_documented():
    page = PAGES["indices.md"].read_text()
    assert [name for name, index in INDICES.items() if f"| `{name}` | {index.meaning} |" not in page] == []
    options = set(re.findall(r"--[a-z-]+", build_parser().format_help())) - {"--help", "--output", "--goldstandard"}
    assert [option for option in options if option.replace("--gold-", "--clustered-") not in MANUAL] == []


def test_links_lead_somewhere():
    for path in PAGES.values():
        for target, _, anchor in (link.partition("#") for link in re.findall(r"\]\(([^)]+)\)", path.read_text())):
            linked = path.parent / target if target else path
            assert linked.exists(), (path.name, target)
            assert not anchor or f"# {anchor.replace('-', ' ')}\n" in linked.read_text().lower(), (path.name, anchor)
