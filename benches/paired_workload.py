#!/usr/bin/env python3
"""Write a genome that is over a quarter repeats, and gzipped pairs as a sequencer delivers them.

    paired_workload.py DIR [SCALE]

fish.fa has 1 Gb. fish_1.fq.gz and fish_2.fq.gz have 5 million pairs of an animal that differs from
it by 0.5%, with 0.3% errors. Of the reads of 150 bases, 15% are trimmed. Needs numpy.
"""

import struct
import sys
import zlib
from functools import partial
from multiprocessing.pool import Pool
from pathlib import Path

import numpy as np
from numpy.random import Generator, default_rng
from workloads import ACGT, Codes, bases, fasta, mutate

SEGMENT, PAIRS, READ, MAX_INSERT = 1_000_000, 50_000, 150, 900
GZIP_HEADER = bytes([0x1F, 0x8B, 8, 0, 0, 0, 0, 0, 0, 3])


def draw(rng: Generator, shape: int | tuple[int, ...]) -> Codes:
    return rng.integers(0, 4, shape, dtype=np.uint8)


def segment(index: int) -> Codes:
    """With copies of a long and a short element, like LINEs and SINEs, and microsatellites."""
    short, long = bases([1, 0, 1], 300), bases([1, 1, 1], 6_000)
    rng = default_rng([1, 2, 1, index])
    codes = draw(rng, SEGMENT)
    lengths = np.minimum(rng.exponential(1_000, 170) + 50, long.size)
    copies = [mutate(rng, long[-int(length) :], rng.uniform(0.01, 0.2)) for length in lengths]
    copies += [mutate(rng, short, rng.uniform(0.02, 0.15)) for _ in range(350)]
    for _ in range(200):
        unit = draw(rng, int(rng.integers(1, 7)))
        copies.append(np.resize(unit, int(rng.integers(15, 80))))
    for copy in copies:
        at = rng.integers(0, SEGMENT - copy.size)
        codes[at : at + copy.size] = copy if rng.random() < 0.5 else 3 - copy[::-1]
    return codes


def pairs(rng: Generator, genome: Codes) -> Codes:
    starts = rng.integers(0, genome.size - MAX_INSERT, PAIRS)
    inserts = rng.normal(350, 70, PAIRS).clip(READ, MAX_INSERT).astype(np.int64)
    windows = np.lib.stride_tricks.sliding_window_view(genome, READ)
    both = np.stack([windows[starts], 3 - windows[starts + inserts - READ][:, ::-1]])
    return np.where((rng.random(PAIRS) < 0.5)[None, :, None], both, both[::-1])


def chunk(stored: Path, index: int) -> list[tuple[bytes, bytes]]:
    """For each mate, some FASTQ and its part of a deflate stream."""
    rng = default_rng([1, 9, index])
    both = mutate(rng, pairs(rng, np.memmap(stored, np.uint8, "r")), 0.005)
    places = enumerate(rng.integers(1_000, 32_000, PAIRS).tolist())
    names = [b"@A00987:214:HV2LKDSX5:2:%d:%d:%d" % (1101 + index, x, 1000 + y) for y, x in places]
    parts = []
    for mate, codes in enumerate(both, 1):
        is_poor = rng.random(codes.shape, np.float32) < rng.beta(0.6, 7, (PAIRS, 1))
        poor = np.frombuffer(b"::,,", np.uint8)[draw(rng, codes.shape)]
        qualities = np.where(is_poor, poor, np.uint8(ord("F")))
        lengths = np.where(rng.random(PAIRS) < 0.15, rng.integers(50, READ, PAIRS), READ).tolist()
        record = b"%%s %d:N:0:ACGTTGCA+TGCAAGTC\n%%s\n+\n%%s\n" % mate
        rows = zip(names, ACGT[mutate(rng, codes, 0.003)], qualities, lengths, strict=True)
        text = b"".join(record % (name, s[:n].tobytes(), q[:n].tobytes()) for name, s, q, n in rows)
        deflate = zlib.compressobj(6, wbits=-15)
        parts.append((text, deflate.compress(text) + deflate.flush(zlib.Z_SYNC_FLUSH)))
    return parts


def main(pool: Pool, root: Path, scale: float) -> None:
    genome, stored = (
        np.concatenate(pool.map(segment, range(int(1000 * scale)))),
        root / "fish.codes",
    )
    genome.tofile(stored)
    with open(root / "fish.fa", "wb") as out:
        out.writelines(
            fasta(f"chr{n}", part) for n, part in enumerate(np.array_split(genome, 24), 1)
        )
    with open(root / "fish_1.fq.gz", "wb") as first, open(root / "fish_2.fq.gz", "wb") as second:
        files, sums = [first, second], [(0, 0), (0, 0)]
        for file in files:
            file.write(GZIP_HEADER)
        for parts in pool.imap(partial(chunk, stored), range(max(1, int(100 * scale)))):
            for mate, (text, deflated) in enumerate(parts):
                files[mate].write(deflated)
                sums[mate] = zlib.crc32(text, sums[mate][0]), sums[mate][1] + len(text)
        for file, (crc, length) in zip(files, sums, strict=True):
            file.write(b"\x03\x00" + struct.pack("<II", crc, length % 2**32))
    stored.unlink()


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    with Pool() as workers:
        main(workers, folder, float(sys.argv[2]) if sys.argv[2:] else 1)
