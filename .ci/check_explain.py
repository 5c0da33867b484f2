"""Plants a motif in half of 1,000 real proteins, trains on that, and checks that relevance finds it in the rest.

python .ci/check_explain.py PROTLENS SHARED [OPTIONS OF TRAIN]
"""

import csv
import itertools
import random
import subprocess
import sys
import tempfile
from pathlib import Path

MOTIF = "HWKYCM"


def main() -> None:
    protlens, draw = sys.argv[1], random.Random(0)
    records = (Path(sys.argv[2]) / "data/folds/train.fasta").read_text().split(">")[1:]
    proteins, starts = ["".join(record.splitlines()[1:]) for record in draw.sample(records, 1000)], {}
    for i in range(0, len(proteins), 2):
        start = starts[f"p{i}"] = draw.randrange(len(proteins[i]) - len(MOTIF))
        proteins[i] = proteins[i][:start] + MOTIF + proteins[i][start + len(MOTIF) :]
    fasta = [f">p{i} label={'plain' if i % 2 else 'motif'}\n{protein}\n" for i, protein in enumerate(proteins)]
    with tempfile.TemporaryDirectory() as name:
        data, valid, held, model = (Path(name) / file for file in ("data.faa", "valid.faa", "held.faa", "model"))
        data.write_text("".join(fasta[:700]))
        valid.write_text("".join(fasta[700:800]))
        held.write_text("".join(fasta[800::2]))
        subprocess.run([protlens, "train", data, "--valid", valid, "-o", model, *sys.argv[3:]], check=True)
        table = subprocess.check_output([protlens, "explain", model, held, "--class", "motif"], text=True)

    hits, gaps = [], []
    for protein, group in itertools.groupby(csv.DictReader(table.splitlines(), delimiter="\t"), lambda row: row["id"]):
        rows = sorted(group, key=lambda row: -float(row["relevance"]))
        hits += [0 < int(row["position"]) - starts[protein] <= len(MOTIF) for row in rows[: len(MOTIF)]]
        total = sum(float(row["relevance"]) for row in rows) + float(rows[0]["bias"]) + float(rows[0]["lost"])
        gaps.append(abs(total - float(rows[0]["score"])))
    print(f"{sum(hits) / len(hits):.1%} of the six most relevant residues lie in the motif; conserved to {max(gaps):.1e}")
    assert sum(hits) >= 0.8 * len(hits) and max(gaps) < 1e-3


if __name__ == "__main__":
    main()
