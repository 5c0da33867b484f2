"""Trains on other tools' files as they are, and on real proteins with random labels.

python .ci/check_train.py PROTLENS SHARED
"""

import csv
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

RESIDUES = "ACDEFGHIKLMNPQRSTVWY"


def estimate(folder: Path, *arguments: str | Path) -> float:
    """The accuracy or the Spearman correlation that `train` reports."""
    command = [sys.argv[1], "train", *arguments, "--no-cache", "-o", folder / "model"]
    summary = subprocess.run(command, check=True, stderr=subprocess.PIPE, text=True).stderr.splitlines()[-1]
    print(summary, flush=True)
    return float(re.findall(r"(?:accuracy|Spearman) (-?[\d.]+)", summary)[0])


def random_labels(proteins: list[str], copies: int) -> str:
    """A table of each protein's near-copies, which share one of two labels."""
    draw, lines = random.Random(copies), ["sequence,label"]
    for protein in proteins:
        label = draw.choice("ab")
        for _ in range(copies):
            lines.append("".join(draw.choice(RESIDUES) if draw.random() < 0.05 else own for own in protein) + f",{label}")
    return "\n".join(lines)


def main() -> None:
    data = Path(sys.argv[2]) / "data"
    files, small = data / "files", ["-e", "esm2-8m"]
    records = (data / "folds/train.fasta").read_text().split(">")[1::40]
    proteins = ["".join(record.splitlines()[1:]) for record in records]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for copies in (1, 4):
            (folder / "random.csv").write_text(random_labels(proteins, copies))
            assert abs(estimate(folder, folder / "random.csv", *small) - 0.5) < 0.09

        toxins = [files / "protspace_3FTx.csv", "--label", "major_group", "-x", files / "protspace_3FTx_prott5.h5"]
        assert estimate(folder, *map(str, toxins)) > 0.9
        grid = ["--fuse", "concat,svd", "--dim", "32", "--head", "logistic,neighbours,mlp", "--width", "128", "--no-cache"]
        ranking = subprocess.check_output([sys.argv[1], "compare", *map(str, toxins), *grid], text=True).splitlines()
        accuracies = [float(row["valid_accuracy"]) for row in csv.DictReader(ranking, delimiter="\t")]
        assert len(accuracies) == 6 and min(accuracies) > 0.8, ranking
        for task in ("meltome", "scl_rand"):
            estimate(folder, files / f"biotrainer_{task}.fasta", *small)
        (folder / "gfp.csv").write_text("\n".join((files / "fluorescence_valid.csv").read_text().splitlines()[:1001]))
        assert estimate(folder, folder / "gfp.csv", *small) > 0.3


if __name__ == "__main__":
    main()
