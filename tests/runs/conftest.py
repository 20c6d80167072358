import shutil

import pytest

from support.run_files import EXAMPLE


@pytest.fixture
def project(tmp_path):
    """The shipped example, in the current folder."""
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("outputs"))
    return tmp_path
