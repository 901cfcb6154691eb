import shutil

import pytest

import pixrec
from tests.formats.support import Converted, write_files


@pytest.fixture
def converted(tmp_path):
    """Writes the files, finds their format and converts them. Given a path, it converts that instead."""

    def run(files, settings=None, **arguments):
        folder = write_files(tmp_path / "data", files) if isinstance(files, dict) else files
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        source = pixrec.formats.detect(folder, **arguments)
        return Converted(pixrec.convert(source, tmp_path / "out", workers=1, **(settings or {})), tmp_path / "out")

    return run
