import pytest
from hypothesis import given
from hypothesis import strategies as st

from pixrec import InputError
from pixrec.records.example import Record

LISTS = st.one_of(
    st.tuples(st.just("bytes_list"), st.lists(st.binary())),
    st.tuples(st.just("int64_list"), st.lists(st.integers(-(2**63), 2**63 - 1))),
    st.tuples(st.just("float_list"), st.lists(st.floats(width=32, allow_nan=False))),
)


def record_of(items):
    record = Record()
    for key, (kind, values) in items:
        record.add(key, kind, values)
    return record


@given(st.dictionaries(st.text(), LISTS))
def test_tensorflow_parses_every_kind_even_when_empty(tf, features):
    serialized = record_of(features.items()).serialize()

    parsed = tf.train.Example.FromString(serialized).features.feature
    kinds = {key: feature.WhichOneof("kind") for key, feature in parsed.items()}
    assert {key: (kind, list(getattr(parsed[key], kind).value)) for key, kind in kinds.items()} == features
    assert record_of(reversed(features.items())).serialize() == serialized


def test_wrong_kind_is_named():
    with pytest.raises(InputError, match="a holds a float_list, but a int64_list"):
        record_of([("a", ("float_list", [1.0]))]).get("a", "int64_list")


def test_other_bytes_are_refused():
    with pytest.raises(InputError, match=r"not a tf\.train\.Example"):
        Record.parse(b"\xff\xff\xff")
