"""Checks that h5py, NumPy and the csv module read the embedding files that protlens writes.

python .ci/check_formats.py PROTLENS
"""

import csv
import json
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import h5py
import numpy as np

MODEL = Path(__file__).parents[1] / "fixtures/embedders/esm"
IDS = ["sp|P1|A/B", 'é;=%,"', "7", *(f"p{i}" for i in range(3000))]


def check(folder: Path, per_residue: bool) -> None:
    for extension in ("h5", "npz", "npy", "csv"):
        options = ["-q", "-o", str(folder / f"out.{extension}"), *(["--per-residue"] if per_residue else [])]
        subprocess.run([sys.argv[1], "embed", folder / "in.faa", "-e", f"{MODEL}@2,1", *options], check=True)

    with h5py.File(folder / "out.h5") as file:
        by_id = {dataset.attrs.get("original_id", name): dataset[...] for name, dataset in file.items()}
        provenance = json.loads(file.attrs["protlens"])
    assert sorted(by_id) == sorted(IDS) and by_id["7"].shape == ((4, 32) if per_residue else (32,))
    assert (provenance["layers"], provenance["precision"]) == ([2, 1], "fast")
    rows = np.vstack([by_id[name] for name in IDS])

    archive = np.load(folder / "out.npz")
    assert list(archive if per_residue else archive["ids"]) == IDS
    assert np.array_equal(np.vstack(list(archive.values())) if per_residue else archive["embeddings"], rows)
    assert json.loads(zipfile.ZipFile(folder / "out.npz").comment) == provenance

    assert np.array_equal(np.load(folder / "out.npy"), rows)
    row_ids = [line.split("\t")[0] for line in (folder / "out.ids.txt").read_text().splitlines()]
    assert list(dict.fromkeys(row_ids)) == IDS and len(row_ids) == len(rows)

    table = list(csv.reader((folder / "out.csv").read_text().splitlines()))[1:]
    assert [row[0] for row in table] == row_ids
    assert np.array_equal(np.array([row[-32:] for row in table], dtype=np.float32), rows)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "in.faa").write_text("".join(f">{id}\nMK{'ACDEFGHIK'[i % 9] * (i % 7)}\n" for i, id in enumerate(IDS)))
        check(folder, per_residue=False)
        check(folder, per_residue=True)
    print("h5py, NumPy and csv read every format")


if __name__ == "__main__":
    main()
