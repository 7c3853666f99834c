"""`packages/tutorial.py` must notice a page that is wrong, or its passing would say nothing."""

import subprocess
import sys
from pathlib import Path

import pytest
from remitrun import binary


@pytest.mark.parametrize(
    ("block", "complaint"),
    [
        ("$ remit --version\nremit ...\n$ remit check # exits 2\n", ""),
        ("$ remit --version\nremit ... other\n", "--- shown"),
        ("$ remit check\n", "actual, status 2"),
        ("", "has no commands"),
    ],
)
def test_a_page_passes_only_if_it_runs_as_shown(tmp_path, block, complaint):
    (tmp_path / "page.md").write_text(f"```console\n{block}```\n")
    command = [sys.executable, Path(__file__).parents[2] / "tutorial.py", binary(), tmp_path / "page.md"]
    ran = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (ran.returncode, complaint in ran.stderr) == (1 if complaint else 0, True)
