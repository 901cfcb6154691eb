import json
import pathlib
import subprocess

import numpy as np

import pixrec
from tests import support
from tests.model_garden import builder_calls

HERE = pathlib.Path(__file__).parent


def test_adapter_matches_the_real_builder(model_garden_python, tmp_path):
    subprocess.run([model_garden_python, HERE / "builder_calls.py", tmp_path], check=True)

    def comparable(serialized):
        def pixels(value):
            return support.decode(value).tolist() if isinstance(value, bytes) and value[1:4] == b"PNG" else value

        return {key: list(map(pixels, values)) for key, values in support.parse(serialized).items()}

    adapter = pixrec.builders.TfExampleBuilder
    assert comparable(builder_calls.call_everything(adapter())) == comparable((tmp_path / "example").read_bytes())
    assert builder_calls.signatures(adapter) == json.loads((tmp_path / "signatures.json").read_text())


def test_decoder_reads_from_our_records_what_it_reads_from_its_scripts(model_garden_python, data, tmp_path):
    coco = data / "coco_tiny"
    for split in ("train", "val"):
        source = pixrec.formats.Coco(coco / f"annotations/instances_{split}2017.json", coco / f"{split}2017")
        pixrec.convert(source, tmp_path / "ours")
    (tmp_path / "theirs").mkdir()
    subprocess.run([model_garden_python, HERE / "convert_and_decode.py", coco, tmp_path], check=True)

    ours, theirs = np.load(tmp_path / "ours.npz"), np.load(tmp_path / "theirs.npz")
    assert sorted(ours) == sorted(theirs)
    assert sum(len(ours[name]) for name in ours if name.endswith("boxes")) == 470 + 382
    for name in theirs:
        np.testing.assert_array_equal(ours[name], theirs[name], name)
    for mine, its in zip(support.examples(tmp_path / "ours"), support.examples(tmp_path / "theirs"), strict=True):
        for key in its.keys() - {"image/format", "image/object/mask"}:
            assert mine[key] == its[key], key
