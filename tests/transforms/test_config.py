"""The YAML form."""

import functools
import json

import pytest

from pixrec import InputError
from pixrec import transforms as T  # noqa: N812
from pixrec.transforms import config
from tests.support import write

TEXT = """\
# For training.
- Resize: {short_side: 600, max_side: 1000}
- RandomHorizontalFlip
- Pad:
    size: [1000, 1024]
    fill: 114
"""
STEPS = T.Compose([T.Resize(short_side=600, max_side=1000), T.RandomHorizontalFlip(), T.Pad((1000, 1024), fill=114)])


@pytest.mark.parametrize(
    "content",
    [
        TEXT,
        b"\xef\xbb\xbf" + TEXT.replace("\n", "\r\n").encode(),
        TEXT.encode("utf-16"),
        "transforms:\n" + TEXT,
        TEXT.upper(),
        TEXT.replace("RandomHorizontalFlip", "random_horizontal_flip:").replace("max_side: 1000", "max-side: 1e3"),
        TEXT.replace("- ", "").replace("Flip", "Flip: 0.5"),
        json.dumps(config.to_data(STEPS)),
    ],
)
def test_a_file_as_people_write_it(content, tmp_path):
    assert config.load(write(tmp_path / "t.yaml", content)) == STEPS


def test_max_side_comes_last(tmp_path):
    assert list(config.from_flags(write(tmp_path / "t.yaml", TEXT), 64)) == [*STEPS, T.Resize(max_side=64)]
    assert list(config.from_flags(None, 64)) == [T.Resize(max_side=64)]


BOMB = "- &a0 [x, x]\n" + "".join(f"- &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "expected a list of steps"),
        ("- Resise: 5", "step 1: 'Resise' is no transform. Did you mean Resize"),
        ("- HorizontalFlip\n- Resize: {maxsize: 5}", "step 2: .* Did you mean max_side"),
        ("- Resize:\n  max_side: 5", "indented"),
        ("- Resize: {max_side: big}", "max_side is 'big'"),
        ("- Letterbox", "Letterbox needs size"),
        ("- ColorJitter: 3", "by name"),
        ("- collate", "is no transform"),
        ("Resize: 5\nResize: 6", "line 2: Resize is given twice"),
        ("- Resize: [", "not valid YAML.*line 1"),
        ("- Resize: 2020-13-45", "not valid YAML"),
        ("- !!python/name:os.getcwd", "not valid YAML"),
        pytest.param("[" * 5000, "over the limit of 32 levels", id="deep"),
        pytest.param(BOMB, "over the limit", id="aliases"),
        ("&a [*a]", "over the limit"),
        pytest.param("#" * 70_000, "over the limit of 65,536 bytes", id="large"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(content, message, tmp_path):
    with pytest.raises(InputError, match=rf"t\.yaml: .*{message}"):
        config.load(write(tmp_path / "t.yaml", content))


def test_a_description_holds_no_addresses():
    class Blur:
        def __call__(self, sample, rng, radius=1):
            return sample

    described = config.to_data(
        [Blur(), functools.partial(max, key=len), T.Mixup([{"image": object()}]), T.VerticalFlip()]
    )
    assert "0x" not in json.dumps(described)
    assert described[0].endswith("Blur") and described[1] == {"max": {"key": "len"}}
    assert described[3] == {"VerticalFlip": {"p": 1.0}}
