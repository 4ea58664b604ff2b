#!/usr/bin/env python3
"""Writes an input for one of the whole applications to standard output: `inputs.py KIND NUMBER NUMBER`."""

import math
import random
import struct
import sys
import zlib

AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"


def photo(width: int, height: int) -> list[bytes]:
    """Rows of RGB pixels: dull, tinted waves with some grain."""
    grain = random.Random(width).randbytes(3 * width + height * 7)
    waves = [int(40 * math.sin(at // 3 * (5 + at % 3 * 4) / width)) + 90 + at % 3 * 12 for at in range(3 * width)]
    rows = []
    for y in range(height):
        shade = int(35 * math.cos(9 * y / height))
        rows.append(bytes(wave + shade + speck % 8 for wave, speck in zip(waves, grain[7 * y :], strict=False)))
    return rows


def bmp(width: int, height: int) -> bytes:
    pixels = b"".join(row + bytes(-len(row) % 4) for row in photo(width, height))
    layout = struct.pack("<IiiHHIIiiII", 40, width, height, 1, 24, 0, len(pixels), 2835, 2835, 0, 0)
    return b"BM" + struct.pack("<III", 54 + len(pixels), 0, 54) + layout + pixels


def png(width: int, height: int) -> bytes:
    def chunk(body: bytes) -> bytes:
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    data = b"IDAT" + zlib.compress(b"".join(b"\0" + row for row in photo(width, height)), 1)
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(data) + chunk(b"IEND")


def evolve(count: int, length: int, families: int) -> list[str]:
    """Proteins, each a mutant of an earlier one but for the founders of the families."""
    chance = random.Random(count)
    proteins = ["".join(chance.choices(AMINO_ACIDS, k=length)) for _ in range(families)]
    while len(proteins) < count:
        parent = chance.choice(proteins)
        proteins.append("".join(chance.choice(AMINO_ACIDS) if chance.random() < 0.08 else acid for acid in parent))
    return proteins


def fasta(sequences: list[str]) -> bytes:
    return "".join(f">s{number}\n{sequence}\n" for number, sequence in enumerate(sequences)).encode()


def alignment(count: int, length: int) -> bytes:
    return fasta(evolve(count, length, 1))


def proteins(count: int, length: int) -> bytes:
    return fasta([protein[number * 7 % (length // 4) :] for number, protein in enumerate(evolve(count, length, 50))])


if __name__ == "__main__":
    kinds = {kind.__name__: kind for kind in (bmp, png, alignment, proteins)}
    sys.stdout.buffer.write(kinds[sys.argv[1]](int(sys.argv[2]), int(sys.argv[3])))
