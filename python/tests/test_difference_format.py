"""A decoder that follows the specification of differences word for word, and a golden file."""

import struct
from pathlib import Path

import numpy as np
import pytest

import warppack

GOLDEN = Path(__file__).parent / "golden"
MANTISSA_BITS = {"f2": 10, "f4": 23, "f8": 52}


def step_of(dtype):
    """Small values move, and a few others. Its last tile is short and wholly new."""
    number = np.arange(32_768 + 50)
    spread = number * 2654435761 % 2**32
    old = (spread % 2001 - 1000) / 1000 if dtype in MANTISSA_BITS else spread
    old = old.astype(dtype)
    new = old.copy()
    words = new.view(f"u{new.itemsize}")
    words[(np.abs(old) < 0.06) & (spread % 7 < 5)] += 3
    words[::997] -= 100
    words[-50:] = [pow(7, 100 + i, 2**64 - 59) % 2 ** (8 * new.itemsize) for i in range(50)]
    return old, new


class Bits:
    def __init__(self, data):
        self.rest = int.from_bytes(data, "little")

    def take(self, count):
        self.rest, taken = divmod(self.rest, 1 << count)
        return taken


def by_place(tile, rows):
    return tile.reshape(rows, 256, -1).swapaxes(0, 1)


def hash_of(tiles, rows):
    total = np.zeros(4, "u4")
    for number, tile in enumerate(tiles):
        state = np.zeros((4, 256), "u8")
        pieces = by_place(tile.view("u4"), rows).transpose(1, 2, 0)
        for piece in (*pieces, 0):
            a, b, c, d = state ^ piece
            for _ in range(4):
                p, q = a * 0xD2511F53, c * 0xCD9E8D57
                low = 256 * number + np.arange(256, dtype="u8")
                a, b, c, d = (q >> 32) ^ b ^ low, q % 2**32, (p >> 32) ^ d ^ 0xFFFFFFFF, p % 2**32
            state = np.array([a, b, c, d])
        total += state.sum(axis=1).astype("u4")
    return total.tobytes()


def apply_changes(stored, base, width, mantissa_bits, model):
    threshold, scale, fewest_bits = model
    bits = Bits(stored)
    listed, has_marks, words = bits.take(15), bits.take(1), bits.take(16)
    unary = iter(map(len, f"{bits.take(32 * words):b}"[::-1].split("1")))
    magnitudes = [own % 2 ** (width - 1) for own in base]
    small = [i for i, own in enumerate(magnitudes) if own and own >> mantissa_bits < threshold]
    changes = {place for place in small if has_marks and bits.take(1)}
    low_bits, high = (len(base) // max(listed, 1)).bit_length() - 1, 0
    for _ in range(listed):
        high += next(unary)
        changes.add((high << low_bits) + bits.take(low_bits))
    for place in sorted(changes):
        order = min(max(scale - (magnitudes[place] >> mantissa_bits), fewest_bits), width - 1)
        count = min(order + next(unary), width)
        folded = (2**count - 2**order + bits.take(count) + 1) % 2**width
        base[place] = (base[place] + (-(folded + 1) // 2 if folded % 2 else folded // 2)) % 2**width
    return base


def decode(frame, base):
    width, rows = 8 * base.itemsize, 4 if base.itemsize == 1 else 8
    filled = base.tobytes() + bytes(-base.nbytes % (rows * 4096))
    tiles = np.frombuffer(bytearray(filled), f"u{base.itemsize}").reshape(
        -1, rows * 4096 // base.itemsize
    )
    (table,) = struct.unpack_from("<H", frame, 6)
    assert frame[table : table + 16] == hash_of(tiles, rows)
    model = struct.unpack_from("<3H", frame, table + 16)
    mantissa_bits = MANTISSA_BITS.get(base.dtype.str[1:], width - 1)
    begin = table + 32 + 16 * len(tiles)
    for number, tile in enumerate(tiles):
        end, kind = divmod(struct.unpack_from("<Q", frame, table + 32 + 16 * number)[0], 256)
        if kind == 0:
            tile.view("u1")[: end - begin] = memoryview(frame[begin:end])
        else:
            places = by_place(tile, rows)
            found = apply_changes(
                frame[begin:end], places.ravel().tolist(), width, mantissa_bits, model
            )
            places[...] = np.array(found, tile.dtype).reshape(places.shape)
        begin = end
    return tiles.tobytes()[: base.nbytes]


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "i4", "f8"])
def test_the_specification_decodes_what_is_written(dtype):
    old, new = step_of(dtype)
    step = warppack.compress(new, base=old)
    assert step.base_hash is not None
    assert decode(bytes(step), old) == new.tobytes()


def test_the_golden_file_opens():
    steps = {dtype: step_of(dtype) for dtype in ("u1", "f2", "f4", "f8")}
    loaded = warppack.load(
        GOLDEN / "difference.wpk", base={k: old for k, (old, _) in steps.items()}
    )
    assert {k: own.tobytes() for k, own in loaded.items()} == {
        k: new.tobytes() for k, (_, new) in steps.items()
    }
