"""These tests run against an installed wheel. `.ci/checks/packages.sh` builds and installs one."""

import json
import os
import re
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
from remitrun import binary

ROOT = Path(__file__).resolve().parents[3]


@pytest.fixture(scope="session")
def shown():
    """Gives the text of a file that a page of the manual shows."""

    def find(page, name):
        text = (ROOT / "docs" / page).read_text()
        return re.search(rf" file={re.escape(name)}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)[1]

    return find


@pytest.fixture(scope="session")
def serve(tmp_path_factory):
    """Serves a copy of an example, or else the project that `remit init` writes, and gives its URL."""

    def start(example, *options, key=None):
        project = tmp_path_factory.mktemp("served") / "project"
        if example:
            shutil.copytree(ROOT / "examples" / example, project, ignore=shutil.ignore_patterns(".remit"))
        else:
            subprocess.run([binary(), "init", project], check=True, capture_output=True)
        env = {name: value for name, value in os.environ.items() if not name.startswith("REMIT_")}
        env |= {"REMIT_DEPLOYED": "0", "REMIT_LOG": "off"} | ({"REMIT_SERVICE_KEY": key} if key else {})
        command = [binary(), "serve", "--port", "0", "--json", *options]
        server = stack.enter_context(subprocess.Popen(command, cwd=project, env=env, stdout=subprocess.PIPE))
        stack.callback(server.kill)
        return json.loads(server.stdout.readline())["url"]

    with ExitStack() as stack:
        yield start
