import json
import struct
import zlib
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mqconsole.monitoring.packing import MAX_VALUES, VERSION, CorruptData, pack, unpack
from tests.monitoring.test_lag import seeded

integers = st.integers(-3, 300) | st.integers(-(2**63), 2**63 - 1)
arrays = st.lists(st.lists(integers, max_size=20), min_size=1, max_size=4)
PACKED = pack({"at": 17}, [np.arange(50) ** 3, np.array([-1, -2, 2**40])])


@seeded
@given(st.dictionaries(st.text(max_size=5), st.none() | st.integers() | st.text(max_size=5), max_size=3), arrays)
def test_what_is_packed_comes_back_exactly(notes, lists):
    read_notes, read = unpack(memoryview(pack(notes, [np.array(values, np.int64) for values in lists])))
    assert (read_notes, [array.tolist() for array in read]) == (notes, lists)


def test_data_cut_anywhere_is_corrupt():
    for size in range(len(PACKED)):
        with pytest.raises(CorruptData):
            unpack(PACKED[:size])


def test_damage_to_any_byte_is_noticed_or_leaves_the_data_whole():
    def read(data):
        notes, parts = unpack(data)
        return notes, [part.tolist() for part in parts]

    for position in range(len(PACKED)):
        for mask in (1, 2, 16, 128, 255):
            damaged = bytearray(PACKED)
            damaged[position] ^= mask
            with suppress(CorruptData):
                assert read(bytes(damaged)) == read(PACKED)


@seeded
@given(st.binary(max_size=60))
def test_noise_is_corrupt(noise):
    with pytest.raises(CorruptData):
        unpack(bytes([VERSION, 1]) + noise)


@pytest.mark.parametrize(
    "sizes", [[MAX_VALUES + 1], [1], [-1, 1001], [500.0, 500.0], [], "many", None, [[1000]]], ids=str
)
def test_sizes_that_do_not_fit_the_data_are_corrupt(sizes):
    header = json.dumps([sizes, {}]).encode()
    with pytest.raises(CorruptData):
        unpack(struct.pack("<BBII", VERSION, 1, len(header), zlib.crc32(header)) + header + zlib.compress(bytes(1000)))


def test_later_format_is_named():
    with pytest.raises(CorruptData, match="format 200"):
        unpack(b"\xc8" + PACKED[1:])
