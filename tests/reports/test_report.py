import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest

import pixrec
from pixrec import reports
from pixrec.cli.main import main
from pixrec.reports.concerns import Concern
from tests import support
from tests.reports import foreign

HOSTILE_CLASS, HOSTILE_FILE = "<script>", '"><img src=x onerror=alert(1)>.jpg'
OFFLINE = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


def titled(counts):
    return {concern.title: count for concern, count in counts.items()}


def square(left, top, side):
    return [[left, top, left + side, top, left + side, top + side, left, top + side]]


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """The report on a dataset with one of each fault."""
    folder = tmp_path_factory.mktemp("planted")
    a, b, c, d = (support.encode(support.noise(100, 100, seed=seed)) for seed in range(4))
    sound = {"bbox": [10, 10, 40, 40], "segmentation": square(10, 10, 40)}
    splits = {
        "train": (
            {"a.jpg": a, "b.jpg": b, "b-again.jpg": b, "blank.jpg": c},
            [
                sound,
                sound,
                sound | {"image_id": 2, "category_id": 2},
                sound | {"image_id": 2},
                {"image_id": 3, "bbox": [5, 5, 2, 2], "segmentation": square(5, 5, 2)},
                {"image_id": 3, "bbox": [10, 10, 30, 30], "segmentation": square(60, 60, 30)},
                {"image_id": 3, "bbox": [50, 10, 30, 30], "segmentation": []},
            ],
        ),
        "val": ({HOSTILE_FILE: a, "d.jpg": d}, [sound, sound | {"image_id": 2}]),
    }
    categories = [{"id": 1, "name": "cat"}, {"id": 2, "name": HOSTILE_CLASS}]
    for name, (files, annotations) in splits.items():
        images = [{"file_name": file} for file in files]
        source = support.write_coco(folder, annotations, images=images, files=files, categories=categories, name=name)
        pixrec.convert(source, folder / "records", workers=1)
    return reports.report(folder / "records", folder / "report.html")


def test_each_planted_fault_is_found_once(planted):
    absent = (Concern.UNREADABLE, Concern.BINARY_MAP, Concern.BINARY_MASK, Concern.EMPTY_BOX)
    assert planted.findings == titled({concern: 1 for concern in Concern if concern not in absent})


def test_a_clean_dataset_has_no_findings(records, tmp_path):
    assert reports.report(records, tmp_path / "report.html").findings == {}


def test_faults_that_only_foreign_records_have(tmp_path):
    white = np.zeros((40, 60), np.uint8)
    white[10:20, 15:45] = 255
    png = support.encode(white, "PNG")
    examples = [
        foreign.example(1, object__mask=[png]),
        foreign.example(2, segmentation__class__encoded=[png]),
        foreign.example(3, object__bbox__xmax=[0.25]),
        foreign.example(4, encoded=[b"junk"]),
        foreign.example(5, object__mask=[support.encode(white // 255, "PNG")]),
    ]
    foreign.write(tmp_path / "in/train.record", examples, "gzip")
    foreign.write(tmp_path / "in/val.record", [foreign.example(5, filename=[b"other.jpg"])])
    expected = (Concern.LEAK, Concern.UNREADABLE, Concern.BINARY_MAP, Concern.BINARY_MASK, Concern.EMPTY_BOX)
    assert reports.report(tmp_path / "in", tmp_path / "r.html").findings == titled(dict.fromkeys(expected, 1))


def test_masks_are_audited_where_the_manifest_does_not_come_from_a_conversion(tmp_path):
    annotation = {"bbox": [10, 10, 30, 30], "segmentation": square(60, 60, 30)}
    pixrec.convert(support.write_coco(tmp_path, [annotation]), tmp_path / "out", workers=1)
    manifest = json.loads((tmp_path / "out/manifest.json").read_text())
    manifest["splits"]["train"] |= {"settings": {"seed": 0}, "repairs": []}  # As WriteDataset leaves them.
    (tmp_path / "out/manifest.json").write_text(json.dumps(manifest))
    assert reports.report(tmp_path / "out", tmp_path / "r.html").findings == titled({Concern.STRAY_MASK: 1})


def test_the_demo_ends_with_a_preview_and_a_report(tmp_path):
    assert main(["demo", f"--output={tmp_path}"]) == 0
    assert support.decode((tmp_path / "preview.png").read_bytes()).shape[1] > 1500
    assert "triangle" in (tmp_path / "report.html").read_text()


def test_the_page_stays_small_and_names_the_leaks(tmp_path):
    noisy = [support.encode(support.noise(240, 320, seed=seed), quality=90) for seed in range(20)]
    small = support.encode(support.noise(40, 60))
    for split in ("train", "val"):
        examples = [
            foreign.example(
                encoded=[(noisy[n % 20] if n < 100 or n > 2900 else small) + b"%d" % n],
                filename=[b"%s-%d.jpg" % (split.encode(), n)],
                object__class__label=[n + 1],
                object__class__text=[b"%d" % n * 100],
            )
            for n in range(3000)
        ]
        foreign.write(tmp_path / f"in/{split}.record", examples)
    result = reports.report(tmp_path / "in", tmp_path / "report.html")
    assert result.findings[Concern.LEAK.title] == 3000
    assert result.bytes < 5_000_000
    assert len(re.findall(r"train: train-(\d+).jpg = val: val-\1.jpg", (tmp_path / "report.html").read_text())) == 500


# Runs beside the page, which is untouched in its frame, under its own content security policy.
_DRIVER = """<iframe src="report.html" width="1200" height="900"></iframe><pre></pre><script>
onload = () => {
  const page = frames[0].document, all = (selector) => [...page.querySelectorAll(selector)];
  const visible = () => all(".gallery figure").filter((each) => each.offsetWidth).map((each) => each.textContent);
  const choose = (id, text) => {
    const select = page.getElementById(id);
    select.value = [...select.options].find((option) => option.text === text).value;
    select.dispatchEvent(new Event("change", { bubbles: true }));
    return visible().sort();
  };
  const leak = page.querySelector(".finding");
  const found = {
    scripts: page.scripts.length,
    pictures: all("figure img").every((each) => each.naturalWidth > 0 && each.src.startsWith("data:")),
    outside: all("[src]:not([src^='data:']), [href]:not([href^='#'])").length,
    classes: all("tbody th").map((each) => each.textContent),
    leak: [leak.querySelector("h3").textContent, leak.open, [...leak.querySelectorAll("img")].map((each) => each.alt)],
    byClass: choose("class", "<" + "script>"),
    byBoth: choose("split", "val"),
    bySplit: choose("class", "All classes"),
  };
  leak.querySelector("img").click();
  found.enlarged = page.querySelector("dialog").open;
  document.querySelector("pre").textContent = JSON.stringify(found);
};
</script>"""


@pytest.mark.slow
def test_in_chromium(planted, tmp_path):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on PATH")
    shutil.copy(planted.output, tmp_path)
    command = [chromium, "--headless", "--disable-gpu", "--no-first-run", *OFFLINE, f"--user-data-dir={tmp_path}/user"]
    command += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    driver = support.write(tmp_path / "driver.html", _DRIVER)
    command += ["--allow-file-access-from-files", "--dump-dom", driver.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    assert json.loads(html.unescape(re.search("<pre>(.*?)</pre>", dom)[1])) == {
        "scripts": 1,
        "pictures": True,
        "outside": 0,
        "classes": ["cat", HOSTILE_CLASS],
        "leak": [Concern.LEAK.title, True, ["a.jpg", HOSTILE_FILE]],
        "byClass": ["trainb.jpg"],
        "byBoth": [],
        "bySplit": [f"val{HOSTILE_FILE}", "vald.jpg"],
        "enlarged": True,
    }
