"""Runs every command on a usual input and on ten times that, and prints a table of their time and peak memory.

    python scaling.py proteome.faa

The language model is the tiny one of the tests, so that whatever else grows shows beside it.
"""

import argparse
import random
import tempfile
from pathlib import Path

import numpy as np
from common import ROOT, measure, protlens, read_fasta
from formats import write_npy

USUAL = 4000
TINY = ROOT / "fixtures/embedders/esm"
# Each runs in a folder of inputs, whose files it names with a leading @.
COMMANDS = [
    "signal predict @p.faa -o @out.tsv --relevance @r.tsv --mature @m.faa --report @r.html",
    "deepsig -f @p.faa -k euk -o @out.gff3",
    "signal train @s.fasta --epochs 2 -o @signal",
    "signal eval @s.fasta --model @signal",
    "signal crossval @s.fasta --epochs 1 -o @out.tsv",
    f"embed @p.faa -e {TINY} -o @e.npy",
    f"embed @p.faa -e {TINY} -o @e.h5",
    f"embed @p.faa -e {TINY} --per-residue -o @r.npy",
    "fuse fit @a.npy @b.npy --method svd --dim 100 -o @fit",
    "fuse apply @fit @a.npy @b.npy -o @f.tsv",
    "mi @a.npy @b.npy",
    "train @p.faa -x @a.npy --no-cache -o @trained",
    "compare @p.faa -x @a.npy -x @b.npy --no-cache",
    "predict @../fixed @p.faa -o @out.tsv",
    "eval @../fixed @p.faa --no-cache",
    "explain @../fixed @p.faa -o @out.tsv",
]


def write_inputs(folder: Path, proteins: list[str], count: int) -> None:
    """Shuffled pieces of real proteins, so that no two are alike or related."""
    draw, numbers = random.Random(0), np.random.default_rng(0)
    long = [protein[:150] for protein in proteins if len(protein) >= 70]
    sequences = ["".join(draw.sample(protein, len(protein))) for protein in draw.choices(long, k=count)]
    (folder / "p.faa").write_text("".join(f">p{i} label=c{i % 10}\n{own}\n" for i, own in enumerate(sequences)))
    kinds = [("SP", "S" * 20 + "O" * 50), ("NO_SP", "I" * 70)]
    records = (f">p{i}|NEGATIVE|{kinds[i % 2][0]}|{i % 3}\n{own[:70]}\n{kinds[i % 2][1]}\n" for i, own in enumerate(sequences))
    (folder / "s.fasta").write_text("".join(records))
    for name, width in [("a.npy", 320), ("b.npy", 480)]:
        rows = 0.1 * numbers.standard_normal((10, width))[np.arange(count) % 10] + numbers.standard_normal((count, width))
        write_npy(folder / name, [f"p{i}" for i in range(count)], rows.astype(np.float32))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("proteome", type=Path)
    proteins = read_fasta(parser.parse_args().proteome)[1]
    with tempfile.TemporaryDirectory() as name:
        folders = [Path(name, str(count)) for count in (USUAL, 10 * USUAL)]
        for folder in folders:
            folder.mkdir()
            write_inputs(folder, proteins, int(folder.name))
        protlens("train", folders[0] / "p.faa", "-e", TINY, "--no-cache", "-o", Path(name, "fixed"))
        print(f"| Command | {USUAL:,} proteins | {10 * USUAL:,} | Time grows by |\n|---|---|---|---|")
        for command in COMMANDS:
            runs = [measure([own / word[1:] if word[0] == "@" else word for word in command.split()]) for own in folders]
            shown = command.replace("@../", "").replace("@", "").replace(str(TINY), "TINY")
            cells = " | ".join(f"{seconds:.2f} s, {megabytes:.0f} MB" for seconds, megabytes in runs)
            print(f"| `{shown}` | {cells} | {runs[1][0] / runs[0][0]:.1f} |", flush=True)


if __name__ == "__main__":
    main()
