"""Checks that `protlens explain` finds the residues that matter, beside gradient times input and chance.

    python faithfulness.py MODEL proteins.faa

MODEL is as `explain.InPyTorch` wants it. Prints one JSON line for each check.
"""

import argparse
import csv
import itertools
import tempfile
from pathlib import Path

import numpy as np
import torch
from common import protlens, read_fasta, report, sample, write_fasta
from explain import InPyTorch, Rules
from safetensors.torch import save_file


def masked(protein: str, relevance: np.ndarray) -> str:
    top = set(np.argsort(-relevance)[: max(1, len(protein) // 10)])
    return "".join("X" if i in top else residue for i, residue in enumerate(protein))


def check(model: Path, proteins: list[str], folder: Path) -> None:
    network, plain, fasta = InPyTorch(model), Rules(False), folder / "in.faa"

    def explain(model: Path) -> tuple[list[np.ndarray], list[int]]:
        """Each protein's relevance, and its class."""
        rows = csv.DictReader(protlens("explain", model, write_fasta(fasta, proteins)).splitlines(), delimiter="\t")
        groups = [list(group) for _, group in itertools.groupby(rows, lambda row: row["id"])]
        relevance = [np.array([float(row["relevance"]) for row in group]) for group in groups]
        return relevance, [network.classes.index(group[0]["class"]) for group in groups]

    def mean_score(proteins: list[str]) -> float:
        embedder, out = f"{network.embedder}@{','.join(map(str, network.layers))}", folder / "out.npy"
        protlens("embed", write_fasta(fasta, proteins), "-e", embedder, "-o", out)
        means = torch.from_numpy(np.load(out).reshape(len(proteins), len(network.layers), -1))
        return float(np.mean([network.score(list(own), label, plain) for own, label in zip(means, labels)]))

    (ours, labels), random = explain(model), np.random.default_rng(0)
    theirs, gradients = ([network.explain(*pair, rules) for pair in zip(proteins, labels)] for rules in (Rules(), plain))
    distance = max(np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in zip(ours, theirs))
    report("the same rules", "torch", worst_relative_distance=float(distance))

    whole, chance = mean_score(proteins), [random.random(len(protein)) for protein in proteins]
    for name, maps in [("protlens", ours), ("gradient x input", gradients), ("random", chance)]:
        report("masking a tenth", name, fall=whole - mean_score(list(map(masked, proteins, maps))), score=whole)

    linear, scrambled = network.tensors["linear"], folder / "scrambled"
    noise = linear.std() * torch.randn(linear.shape, generator=torch.manual_seed(0))
    save_file(network.tensors | {"linear": noise}, scrambled, network.metadata)
    correlations = [np.corrcoef(a, b)[0, 1] for a, b in zip(ours, explain(scrambled)[0])]
    report("a random head", "protlens", mean_correlation=float(np.mean(correlations)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("fasta", type=Path)
    parser.add_argument("--count", type=int, default=40, help="proteins to take, evenly spaced")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        check(args.model.resolve(), sample(read_fasta(args.fasta)[1], args.count), Path(folder))


if __name__ == "__main__":
    main()
