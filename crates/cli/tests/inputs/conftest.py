import shutil

import pytest
from capped import EXAMPLES, Project


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def example(project):
    """Copies a project of `examples/`, without its lock, so that a test may change its stubs."""

    def copy(name):
        left_out = shutil.ignore_patterns(".remit", "remit.lock")
        shutil.copytree(EXAMPLES / name, project.path, dirs_exist_ok=True, ignore=left_out)
        return project

    return copy
