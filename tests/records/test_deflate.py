import threading
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pixrec.codecs import png
from pixrec.records.deflate import Compressor


@given(st.lists(st.binary(max_size=40), max_size=4), st.sampled_from([("zlib", 15), ("gzip", 31)]))
def test_zlib_reads_any_pieces(pieces, container):
    compressor = Compressor(container[0])
    stream = b"".join(map(compressor.compress, pieces)) + compressor.flush()
    assert zlib.decompress(stream, container[1]) == b"".join(pieces)


def test_the_bytes_do_not_depend_on_where_the_compressor_lies():
    """ISA-L by itself differs at about one address in 4,000. Each array takes the place that a compressor left."""
    streams, taken = set(), []
    for _ in range(20_000):
        compressor = Compressor("gzip")
        streams.add(compressor.compress((b"\2" + bytes(640)) * 10) + compressor.flush())
        del compressor
        taken.append(np.empty(83_000, np.uint8))
    assert len(streams) == 1


def test_a_png_does_not_depend_on_where_the_stack_lies():
    all_alive = threading.Barrier(300)

    def encode(_):
        all_alive.wait()
        return png.encode(np.zeros((10, 5), np.uint8))

    with ThreadPoolExecutor(all_alive.parties) as threads:
        assert len(set(threads.map(encode, range(all_alive.parties)))) == 1
