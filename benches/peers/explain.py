"""Sets `protlens explain` beside the same attribution in PyTorch, and beside gradient times input.

    python explain.py MODEL proteins.faa speed masking

MODEL is from `protlens train` with a logistic head on concatenated layers of one ESM-2, which is in the Hugging Face
cache. Prints one JSON line for each job and peer. Our time is the whole process; PyTorch's is its compute alone.
"""

import argparse
import csv
import itertools
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from common import ROOT, binary, fastest, report
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from safetensors.torch import load_file, save_file

sys.path.append(str(ROOT / "fixtures"))
from make_relevance import Rules, esm_vectors, transformer, unprefixed

ESM = {"esm2-8m": "esm2_t6_8M_UR50D", "esm2-35m": "esm2_t12_35M_UR50D", "esm2-150m": "esm2_t30_150M_UR50D"}


class Bench:
    def __init__(self, model: Path, fasta: Path, count: int, folder: Path) -> None:
        records = fasta.read_text().split(">")[1:]
        self.proteins = ["".join(record.splitlines()[1:]) for record in records[:: max(1, len(records) // count)][:count]]
        self.model, self.folder, self.binary, self.tensors = model, folder, binary(), load_file(model)
        self.metadata = safe_open(model, "pt").metadata()
        settings = json.loads(self.metadata["protlens"])["settings"][0]
        self.classes, self.layers = settings["classes"], [source["origin"]["layer"] for source in settings["sources"]]
        self.embedder = settings["sources"][0]["origin"]["embedder"]
        files = [hf_hub_download(f"facebook/{ESM[self.embedder]}", name) for name in ("config.json", "model.safetensors")]
        self.config, self.weights = json.loads(Path(files[0]).read_text()), unprefixed(load_file(files[1]), torch.float32)

    def run(self, proteins: list[str], *arguments: str | Path) -> str:
        fasta = self.folder / "in.faa"
        fasta.write_text("".join(f">{i}\n{protein}\n" for i, protein in enumerate(proteins)))
        return subprocess.check_output([self.binary, "-q", *arguments, fasta], text=True)

    def explain(self, model: Path) -> tuple[list[np.ndarray], list[int]]:
        """Each protein's relevance, and its class."""
        rows = csv.DictReader(self.run(self.proteins, "explain", model).splitlines(), delimiter="\t")
        groups = [list(group) for _, group in itertools.groupby(rows, lambda row: row["id"])]
        relevance = [np.array([float(row["relevance"]) for row in group]) for group in groups]
        return relevance, [self.classes.index(group[0]["class"]) for group in groups]

    def score(self, means: list[torch.Tensor], label: int, rules: Rules) -> torch.Tensor:
        (mean, scale), linear = self.tensors["standardiser"], self.tensors["linear"]
        units = [own / rules.constant(own.norm()) for own in means]
        # Under the rules, the centre is taken off along each unit vector.
        centres = [centre * (unit @ unit.detach() if rules.active else 1) for unit, centre in zip(units, mean.chunk(len(units)))]
        logits = (torch.cat(units) - torch.cat(centres)) * scale @ linear[:-1] + linear[-1]
        return logits[label] - logits.mean()

    def in_pytorch(self, protein: str, label: int, rules: Rules) -> np.ndarray:
        x = esm_vectors(self.weights, protein)
        states = transformer(self.weights, self.config, x, rules, max(self.layers))
        self.score([states[layer - 1][1:-1].mean(0) for layer in self.layers], label, rules).backward()
        return (x * x.grad).sum(1)[1:-1].detach().numpy()

    def embed(self, proteins: list[str], precision: str) -> np.ndarray:
        embedder, out = f"{self.embedder}@{','.join(map(str, self.layers))}", self.folder / "out.npy"
        self.run(proteins, "embed", "-e", embedder, "--precision", precision, "-o", out)
        return np.load(out).reshape(len(proteins), len(self.layers), -1)

    def speed(self) -> None:
        job, (ours, labels) = f"explain {len(self.proteins)} proteins", self.explain(self.model)
        report(job, "protlens process", seconds=fastest(lambda: self.explain(self.model)))
        report(job, "protlens forward pass in f32", seconds=fastest(lambda: self.embed(self.proteins, "f32")))
        start = time.perf_counter()
        theirs = [self.in_pytorch(protein, label, Rules()) for protein, label in zip(self.proteins, labels)]
        seconds, error = time.perf_counter() - start, max(np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in zip(ours, theirs))
        report(job, "torch", seconds=seconds, worst_relative_distance=float(error))

    def masking(self) -> None:
        (ours, labels), random, plain = self.explain(self.model), np.random.default_rng(0), Rules(False)

        def mean_score(proteins: list[str]) -> float:
            means = torch.from_numpy(self.embed(proteins, "fast"))
            return float(np.mean([self.score(list(own), label, plain) for own, label in zip(means, labels)]))

        def masked(protein: str, relevance: np.ndarray) -> str:
            top = set(np.argsort(-relevance)[: max(1, len(protein) // 10)])
            return "".join("X" if i in top else residue for i, residue in enumerate(protein))

        gradients = [self.in_pytorch(protein, label, plain) for protein, label in zip(self.proteins, labels)]
        whole, chance = mean_score(self.proteins), [random.random(len(protein)) for protein in self.proteins]
        for name, maps in [("protlens", ours), ("gradient x input", gradients), ("random", chance)]:
            report("masking a tenth", name, fall=whole - mean_score(list(map(masked, self.proteins, maps))), score=whole)

        linear, scrambled = self.tensors["linear"], self.folder / "scrambled"
        save_file(
            self.tensors | {"linear": linear.std() * torch.randn(linear.shape, generator=torch.manual_seed(0))},
            scrambled,
            self.metadata,
        )
        correlations = [np.corrcoef(a, b)[0, 1] for a, b in zip(ours, self.explain(scrambled)[0])]
        report("a random head", "protlens", mean_correlation=float(np.mean(correlations)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("fasta", type=Path)
    parser.add_argument("jobs", nargs="+", choices=["speed", "masking"])
    parser.add_argument("--count", type=int, default=40, help="proteins to take, evenly spaced")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(args.model, args.fasta, args.count, Path(folder))
        for job in args.jobs:
            getattr(bench, job)()


if __name__ == "__main__":
    main()
