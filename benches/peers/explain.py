"""`explain` beside the same rules in PyTorch."""

import json
import sys
from pathlib import Path

import numpy as np
import polars as pl
import torch
from common import ROOT, Bench, Clock, library, protlens, read_fasta, sample, write_fasta
from esm import MODELS
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from safetensors.torch import load_file

sys.path.append(str(ROOT / "fixtures"))
from make_relevance import Rules, esm_vectors, transformer, unprefixed


class InPyTorch:
    """A model from `protlens train`, with a logistic head on concatenated layers of one ESM-2."""

    def __init__(self, model: Path) -> None:
        self.tensors, self.metadata = load_file(model), safe_open(model, "pt").metadata()
        settings = json.loads(self.metadata["protlens"])["settings"][0]
        self.classes, self.layers = settings["classes"], [source["origin"]["layer"] for source in settings["sources"]]
        self.embedder = settings["sources"][0]["origin"]["embedder"]
        names = ("config.json", "model.safetensors")
        config, weights = (hf_hub_download(MODELS[self.embedder], name, local_files_only=True) for name in names)
        self.config, self.weights = json.loads(Path(config).read_text()), unprefixed(load_file(weights), torch.float32)

    def score(self, means: list[torch.Tensor], label: int | None, rules: Rules) -> torch.Tensor:
        (mean, scale), linear = self.tensors["standardiser"], self.tensors["linear"]
        units = [own / rules.constant(own.norm()) for own in means]
        # Under the rules, the centre is taken off along each unit vector.
        centres = [centre * (unit @ unit.detach() if rules.active else 1) for unit, centre in zip(units, mean.chunk(len(units)))]
        logits = (torch.cat(units) - torch.cat(centres)) * scale @ linear[:-1] + linear[-1]
        return (logits.max() if label is None else logits[label]) - logits.mean()

    def explain(self, protein: str, label: int | None, rules: Rules) -> np.ndarray:
        x = esm_vectors(self.weights, protein)
        states = transformer(self.weights, self.config, x, rules, max(self.layers))
        self.score([states[layer - 1][1:-1].mean(0) for layer in self.layers], label, rules).backward()
        return (x * x.grad).sum(1)[1:-1].detach().numpy()


def run(bench: Bench) -> None:
    model, fasta, out = bench.kept / "tutorial.safetensors", bench.scratch / "in.faa", bench.scratch / "out.tsv"

    def peer(clock: Clock) -> None:
        network, sequences = InPyTorch(model), read_fasta(fasta)[1]
        with clock.core():
            maps = [network.explain(sequence, None, Rules()) for sequence in sequences]
        pl.DataFrame({"relevance": np.concatenate(maps)}).write_csv(out)

    proteins = [protein for protein in bench.proteins() if len(protein) <= 1022]
    for job, sequences in [
        ("`explain`, one protein", ["".join(proteins)[:311]]),
        ("`explain`, 10 proteins", sample(proteins, 10)),
    ]:
        if bench.wants(job):
            if not model.exists():
                data = ["examples/data/locations.csv", "--sequences", "examples/data/proteins.faa"]
                protlens("train", *data, "-e", "esm2-35m", "--paper", "-o", model)
            write_fasta(fasta, sequences)
            bench.row(job, {"PyTorch": peer}, [["explain", model, fasta, "-o", out]], lambda: library("explain", model, fasta)[0])
