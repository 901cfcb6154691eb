"""The Python in the docs runs, page by page, beside the demo's data."""

import re
import shutil

import pytest

import pixrec
from tests import support

PAGES = [*support.ROOT.glob("README.md"), *sorted(support.ROOT.glob("docs/*.md"))]
RUNNABLE_BLOCK = re.compile(r"(?<!<!-- not run -->\n)^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
LINK = re.compile(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)")


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if RUNNABLE_BLOCK.search(page.read_text())], ids=lambda p: p.name
)
def test_code_runs(page, shapes, tmp_path):
    shutil.copytree(shapes, tmp_path / "shapes")
    for split in ("train", "val"):
        pixrec.convert(support.shapes_source(tmp_path / "shapes", split), tmp_path / "records")
    script = support.write(tmp_path / "page.py", "\n".join(RUNNABLE_BLOCK.findall(page.read_text())))
    assert support.run_python(script, cwd=tmp_path).returncode == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in LINK.findall(page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
