import dataclasses

import numpy as np
import pytest

from pixrec import InputError, Schema, features
from pixrec.records.example import Record
from tests import support
from tests.features import cases


@pytest.mark.parametrize("prefix", ["", "left"])
@pytest.mark.parametrize("case", cases.CASES)
def test_every_spec_reads_back_what_it_wrote(case, prefix):
    spec, value = cases.CASES[case]
    schema = Schema(image=features.Image(), value=dataclasses.replace(spec, prefix=prefix))
    serialized = schema.encode({"image": cases.PIXELS, "value": value}).serialize()

    restored = Schema.from_json(schema.to_json())
    sample = restored.decode(Record.parse(serialized))
    assert restored == schema
    np.testing.assert_equal(cases.plain(sample["value"]), cases.plain(value))
    np.testing.assert_array_equal(sample["image"], cases.PIXELS)
    own_keys = support.parse(serialized).keys() - Schema([features.Image()]).kinds.keys()
    assert own_keys <= schema.kinds.keys()
    assert all(key.startswith(prefix) for key in own_keys)
    assert "value" not in schema.decode(schema.encode({"image": cases.PIXELS}))


def test_key_collisions_are_refused():
    with pytest.raises(InputError, match="image/height is written twice, by 'image' and by 'h'"):
        Schema(image=features.Image(), h=features.Ints("image/height"))


def test_spec_that_is_not_defined_here_is_read_by_its_layouts():
    spec, value = cases.CASES["custom"]
    written = Schema([spec])
    text = written.to_json().replace("custom.Gps", "os.system")

    schema = Schema.from_json(text)
    np.testing.assert_equal(schema.decode(written.encode({"gps": value}))["gps"], value)
    assert schema.to_json() == text


@pytest.mark.parametrize(
    ("schema", "sample", "message"),
    [
        (Schema([features.Boxes()]), {"boxes": cases.OBJECTS}, "does not store"),
        (Schema([features.Boxes()]), {"boxes": cases.only("boxes")}, "stores labels"),
        (Schema([features.Boxes()]), {"other": 1}, "no spec for"),
        (Schema([features.Tensor("t", "uint8")]), {"t": [256]}, "t: 256 does not fit uint8"),
        (Schema([features.ClassLabel()]), {"label": [1, 2]}, r"expected shape \(\)"),
        (
            Schema([features.Boxes(), features.InstanceMasks()]),
            {"boxes": cases.only("boxes", "labels"), "masks": cases.only("masks")[:1]},
            "1 objects here, but 2",
        ),
    ],
)
def test_nothing_is_silently_lost(schema, sample, message):
    with pytest.raises(InputError, match=message):
        schema.encode(sample)
