#!/usr/bin/env python3
"""Write sketches whose registers are drawn at random, so that a million take seconds.

    drawn.py COUNT [--strains 20] [--crowd SHARE] > sketches.ddl

A species has 1 to 8 million k-mers, and each of its registers is the score of the least of a bucket's
uniform hashes. A strain differs from its species in 0.1 to 4% of the bases: it keeps each register
with the chance that the Jaccard index gives, and draws the others anew. The settings are the defaults.
Needs numpy.
"""

import argparse
import struct
import sys
import zlib
from functools import partial
from multiprocessing.pool import Pool

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

K, EXPONENT, BUCKETS, SEED = 25, 5, 2048, 12345
MANTISSA = 16 - EXPONENT
SEGMENT = 2_000

Registers = NDArray[np.uint16]


def draw(rng: Generator, kmers: int) -> Registers:
    least = rng.standard_exponential(BUCKETS, np.float32) * np.float32(BUCKETS / kmers)
    # A score is the leading bits of a float, inverted.
    leading = np.maximum(least, np.float32(2**-32)).view(np.uint32) >> (23 - MANTISSA)
    return np.asarray((127 << MANTISSA) - 1 - leading, np.uint16)


def sketch(index: int, species: int, kmers: int, ancestor: Registers, rng: Generator) -> bytes:
    shared = (1 - rng.uniform(0.001, 0.04)) ** K
    is_kept = rng.random(BUCKETS, np.float32) < shared / (2 - shared)
    registers = np.where(is_kept, ancestor, draw(rng, kmers)).astype("<u2")
    name = b"s%07d_%07d" % (species, index)
    return registers.tobytes() + struct.pack("<4QI", kmers, 1, kmers, kmers // 2, len(name)) + name


def segment(count: int, strains: int, crowd: float, first: int) -> bytes:
    """A whole .ddl stream, as docs/formats.md lays it out. Streams may be joined."""
    rng = np.random.default_rng([7, first])
    indexes = range(first, min(first + SEGMENT, count))
    frames = [(b"H", struct.pack("<BBIQB", K, EXPONENT, BUCKETS, SEED, 0))]
    ancestors: dict[int, tuple[int, Registers]] = {}
    for index in indexes:
        species = 0 if rng.random() < crowd else 1 + index // strains
        if species not in ancestors:
            own = np.random.default_rng([8, species])
            kmers = int(own.integers(1_000_000, 8_000_000))
            ancestors[species] = kmers, draw(own, kmers)
        frames.append((b"S", sketch(index, species, *ancestors[species], rng)))
    frames.append((b"E", struct.pack("<Q", len(indexes))))

    parts = [b"\x89DDL\r\n\x1a\n\x01\x00"]
    checksum = zlib.crc32(parts[0])
    for kind, payload in frames:
        frame = kind + struct.pack("<I", len(payload)) + payload
        checksum = zlib.crc32(frame, checksum)
        parts += [frame, struct.pack("<I", checksum)]
    return b"".join(parts)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("count", type=int)
    parser.add_argument("--strains", type=int, default=20, help="of each species")
    parser.add_argument("--crowd", type=float, default=0, help="the share that is one species")
    args = parser.parse_args()
    with Pool() as pool:
        make = partial(segment, args.count, args.strains, args.crowd)
        sys.stdout.buffer.writelines(pool.imap(make, range(0, args.count, SEGMENT)))
