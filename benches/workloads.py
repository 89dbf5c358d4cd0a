#!/usr/bin/env python3
"""Write the seeded, simulated workloads that the benchmarks run on.

    workloads.py DIR NAME... [--scale X]

genomes   16,384 x 4 Mb (256 distinct, each linked 64 times), listed in genomes.txt and genomes.gz.txt
catalog   20,000 x 100 kb in 1,000 species: catalog/*.fa and catalog.txt
reads     host.fa (100 Mb), reads.fq and reads.fq.gz (20 M x 150 bp; names say which tenth is host)
markers   markers.tsv (5 M markers x 96 individuals, 200 planted per sex) and popmap.tsv
wide      wide.tsv (200,000 markers x 2,048 individuals) and wide.popmap.tsv
radreads  radreads/*.fq.gz (48 individuals x 500,000 reads of 94 bp)

--scale multiplies the number of genomes, reads or markers. Needs numpy.
"""

import argparse
import gzip
import struct
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from multiprocessing.pool import Pool
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Codes = NDArray[np.uint8]
# Some text, and its blocks of a deflate stream.
Piece = tuple[bytes, bytes]

ACGT = np.frombuffer(b"ACGT", np.uint8)
CHUNK = 100_000


def bases(seed: list[int], shape: int | tuple[int, int]) -> Codes:
    return np.random.default_rng(seed).integers(0, 4, shape, dtype=np.uint8)


def mutate(rng: Generator, codes: Codes, rate: float) -> Codes:
    flat = codes.reshape(-1).copy()
    at = rng.integers(0, flat.size, rng.binomial(flat.size, rate))
    flat[at] = (flat[at] + rng.integers(1, 4, at.size, dtype=np.uint8)) & 3
    return flat.reshape(codes.shape)


def fasta(name: str, codes: Codes, width: int = 80) -> bytes:
    whole = codes.size // width * width
    lines = np.full((whole // width, width + 1), ord("\n"), np.uint8)
    lines[:, :width] = ACGT[codes[:whole]].reshape(-1, width)
    rest = ACGT[codes[whole:]].tobytes()
    return b">%s\n" % name.encode() + lines.tobytes() + (rest + b"\n" if rest else b"")


def fastq(rng: Generator, names: list[bytes], codes: Codes) -> bytes:
    quality = np.frombuffer(b"FFFFFFFFFFFFFF:,", np.uint8)[
        rng.integers(0, 16, codes.shape, dtype=np.uint8)
    ]
    rows = zip(names, ACGT[codes], quality, strict=True)
    return b"".join(b"@%s\n%s\n+\n%s\n" % (n, s.tobytes(), q.tobytes()) for n, s, q in rows)


def deflated(text: bytes, level: int) -> Piece:
    deflate = zlib.compressobj(level, wbits=-15)
    return text, deflate.compress(text) + deflate.flush(zlib.Z_SYNC_FLUSH)


def write_members(paths: list[Path], chunks: Iterable[list[Piece]]) -> None:
    """One gzip member for each path, as sequencers deliver them. A chunk has a piece of each."""
    sums, lengths = [0] * len(paths), [0] * len(paths)
    with ExitStack() as stack:
        files = [stack.enter_context(open(path, "wb")) for path in paths]
        for file in files:
            file.write(bytes([0x1F, 0x8B, 8, 0, 0, 0, 0, 0, 0, 3]))
        for chunk in chunks:
            for i, (text, blocks) in enumerate(chunk):
                files[i].write(blocks)
                sums[i], lengths[i] = zlib.crc32(text, sums[i]), lengths[i] + len(text)
        for file, crc, length in zip(files, sums, lengths, strict=True):
            file.write(b"\x03\x00" + struct.pack("<II", crc, length % 2**32))


def write_list(folder: Path, paths: list[Path]) -> None:
    folder.with_suffix(".txt").write_text("".join(f"{path}\n" for path in paths))


def strain(folder: Path, index: int, per_species: int, length: int, compress: bool) -> Path:
    rng = np.random.default_rng([1, length, index])
    codes = mutate(rng, bases([0, length, index // per_species], length), rng.uniform(0.001, 0.04))
    path = folder / f"s{index // per_species:05}_{index:06}.fa"
    text = fasta(path.stem, codes)
    path.write_bytes(text)
    if compress:
        Path(f"{path}.gz").write_bytes(gzip.compress(text, 6, mtime=0))
    return path


def strains(
    pool: Pool, folder: Path, count: int, per_species: int, length: int, compress: bool
) -> list[Path]:
    folder.mkdir()
    return pool.starmap(strain, [(folder, i, per_species, length, compress) for i in range(count)])


def genomes(pool: Pool, root: Path, scale: float) -> None:
    distinct = strains(pool, root / "genomes", max(1, int(256 * scale)), 16, 4_000_000, True)
    for suffix in ("", ".gz"):
        links = {
            p.with_suffix(f".{n}.fa{suffix}"): f"{p}{suffix}" for n in range(64) for p in distinct
        }
        for link, target in links.items():
            link.hardlink_to(target)
        (root / f"genomes{suffix}.txt").write_text("".join(f"{p}\n" for p in links))


def catalog(pool: Pool, root: Path, scale: float) -> None:
    paths = strains(pool, root / "catalog", int(20_000 * scale), 20, 100_000, False)
    (root / "catalog.txt").write_text("".join(f"{p}\n" for p in paths))


def host_segment(index: int) -> Codes:
    return bases([2, index], 1_000_000)


def read_chunk(index: int) -> Piece:
    rng = np.random.default_rng([3, index])
    codes = rng.integers(0, 4, (CHUNK, 150), dtype=np.uint8)
    is_host = rng.random(CHUNK) < 0.1
    starts = rng.integers(0, 1_000_000 - 150, is_host.sum())
    codes[is_host] = mutate(rng, host_segment(index % 100)[starts[:, None] + np.arange(150)], 0.005)
    names = [
        b"%s_%d" % (b"host" if h else b"other", index * CHUNK + i) for i, h in enumerate(is_host)
    ]
    return deflated(fastq(rng, names, codes), 4)


def reads(pool: Pool, root: Path, scale: float) -> None:
    (root / "host.fa").write_bytes(b"".join(fasta(f"chr{i}", host_segment(i)) for i in range(100)))

    def chunks() -> Iterator[list[Piece]]:
        with open(root / "reads.fq", "wb") as plain:
            for piece in pool.imap(read_chunk, range(max(1, int(200 * scale)))):
                plain.write(piece[0])
                yield [piece]

    write_members([root / "reads.fq.gz"], chunks())


def marker_chunk(rows: int, people: int, index: int) -> bytes:
    rng = np.random.default_rng([4, people, index])
    prevalence = np.repeat(rng.beta(0.25, 1.0, (rows, 1)), people, axis=1)
    if index == 0:
        prevalence[:200] = np.repeat([0.92, 0.01], people // 2)
        prevalence[200:400] = np.repeat([0.01, 0.92], people // 2)
    present = rng.random((rows, people)) < prevalence
    present[np.arange(rows), rng.integers(0, people, rows)] = True
    depths = (present * rng.geometric(0.08, (rows, people))).tolist()
    sequences = ACGT[rng.integers(0, 4, (rows, 94), dtype=np.uint8)]
    row = b"%d\t%s" + b"\t%d" * people + b"\n"
    return b"".join(
        row % (index * rows + i, sequences[i].tobytes(), *d) for i, d in enumerate(depths)
    )


def table(pool: Pool, path: Path, popmap: Path, chunks: int, rows: int, people: int) -> None:
    names = [f"ind{i:02}" for i in range(people)]
    popmap.write_text("".join(f"{n}\t{'MF'[2 * i // people]}\n" for i, n in enumerate(names)))
    with open(path, "wb") as out:
        out.write(b"#Number of markers : %d\n" % (chunks * rows))
        out.write("\t".join(["id", "sequence", *names]).encode() + b"\n")
        out.writelines(pool.imap(partial(marker_chunk, rows, people), range(chunks)))


def markers(pool: Pool, root: Path, scale: float) -> None:
    table(pool, root / "markers.tsv", root / "popmap.tsv", max(1, int(50 * scale)), CHUNK, 96)


def wide(pool: Pool, root: Path, scale: float) -> None:
    table(pool, root / "wide.tsv", root / "wide.popmap.tsv", max(1, int(50 * scale)), 4_000, 2_048)


def individual(folder: Path, index: int, count: int) -> None:
    rng = np.random.default_rng([5, index])
    codes = mutate(rng, bases([6], (40_000, 94))[rng.integers(0, 40_000, count)], 0.002)
    text = fastq(rng, [b"r%d" % i for i in range(count)], codes)
    (folder / f"ind{index:02}.fq.gz").write_bytes(gzip.compress(text, 4, mtime=0))


def radreads(pool: Pool, root: Path, scale: float) -> None:
    (root / "radreads").mkdir(exist_ok=True)
    pool.starmap(individual, [(root / "radreads", i, int(500_000 * scale)) for i in range(48)])


def make(usage: str, *workloads: Callable[[Pool, Path, float], None]) -> None:
    """Writes those that the command line names."""
    makers = {maker.__name__: maker for maker in workloads}
    parser = argparse.ArgumentParser(
        description=usage, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("dir", type=Path)
    parser.add_argument("names", nargs="+", choices=makers)
    parser.add_argument("--scale", type=float, default=1.0)
    args = parser.parse_args()
    args.dir.mkdir(parents=True, exist_ok=True)
    with Pool() as workers:
        for name in args.names:
            makers[name](workers, args.dir.resolve(), args.scale)


if __name__ == "__main__":
    make(__doc__, genomes, catalog, reads, markers, wide, radreads)
