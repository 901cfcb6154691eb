import io
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pixrec import DatasetError
from pixrec.records import tfrecord


def framed(payloads, compression="none"):
    file = io.BytesIO()
    writer = tfrecord.Writer(file, compression)
    for payload in payloads:
        writer.write(payload)
    writer.finish()
    return file.getvalue()


def test_known_frame():
    assert framed([b"abc"]).hex(" ") == "03 00 00 00 00 00 00 00 b0 99 49 0e 61 62 63 6e 57 f1 21"


@pytest.mark.parametrize(("ours", "theirs"), [("none", ""), ("gzip", "GZIP")])
def test_tensorflow_and_pixrec_read_each_other(tf, tmp_path, ours, theirs):
    # The first length begins with gzip's magic number.
    payloads = [bytes(0x8B1F), b"", b"abc" * 1000]
    (tmp_path / "ours").write_bytes(framed(payloads, ours))
    with tf.io.TFRecordWriter(str(tmp_path / "theirs"), theirs) as writer:
        for payload in payloads:
            writer.write(payload)

    assert list(tf.data.TFRecordDataset(str(tmp_path / "ours"), theirs).as_numpy_iterator()) == payloads
    assert list(tfrecord.read_file(str(tmp_path / "theirs"))) == payloads


@given(st.lists(st.binary(max_size=20), min_size=1, max_size=4), st.data())
def test_any_flipped_bit_is_caught(tmp_path_factory, payloads, data):
    content = bytearray(framed(payloads))
    content[data.draw(st.integers(0, len(content) - 1))] ^= 1 << data.draw(st.integers(0, 7))
    path = tmp_path_factory.getbasetemp() / "flipped"
    path.write_bytes(content)
    with pytest.raises(DatasetError, match=r"flipped: record at offset \d+"):
        list(tfrecord.read_file(str(path)))


@pytest.mark.parametrize("compression", ["none", "gzip"])
def test_truncation_is_caught(tmp_path, compression):
    (tmp_path / "cut").write_bytes(framed([b"first", b"second"], compression)[:-10])
    with pytest.raises(DatasetError, match="truncated"):
        list(tfrecord.read_file(str(tmp_path / "cut")))


def test_huge_length_with_a_valid_checksum_allocates_nothing(tmp_path):
    length = struct.pack("<Q", 1 << 60)
    (tmp_path / "huge").write_bytes(length + framed([length])[-4:] + b"data")
    with pytest.raises(DatasetError, match=r"offset 0: .*truncated"):
        list(tfrecord.read_file(str(tmp_path / "huge")))
