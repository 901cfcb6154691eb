import pathlib
import subprocess

import numpy as np
import pytest

import pixrec
from tests.datasets import sources


@pytest.mark.slow
def test_detection_segmentation_and_classification_inputs_read_the_default_output(model_garden_python, tmp_path):
    pixrec.convert(sources.Scenes(), tmp_path)
    subprocess.run([model_garden_python, pathlib.Path(__file__).parent / "read_with_inputs.py", tmp_path], check=True)
    read = np.load(tmp_path / "read.npz")
    assert sorted(read["source_id"]) == [1, 2]
    np.testing.assert_allclose(read["boxes"][0, :4], np.array(sources.BOXES)[:, [1, 0, 3, 2]], atol=1e-4)
    assert read["classes"][0, :5].tolist() == [1, 3, 1, 1, -1]
    assert read["is_crowds"][0, :4].tolist() == [0, 0, 1, 0]
    assert read["trained_classes"][0, :4].tolist() == [1, 3, 1, -1]
    np.testing.assert_allclose(read["trained_masks"][0, :3, 56, 56], 1)
    np.testing.assert_array_equal(read["semantic"][0, ..., 0], sources.CATEGORY)
    assert (read["images"].shape, read["labels"].tolist()) == ((2, 32, 32, 3), [1, 1])
