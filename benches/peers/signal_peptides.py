"""`signal predict` and its training beside ONNX Runtime and PyTorch, which run our own network."""

import sys
from functools import cache
from pathlib import Path

import esm
import numpy as np
import onnxruntime
import polars as pl
import torch
import torch.nn.functional as F
from common import ROOT, Bench, Clock, Peer, criterion, library, read_fasta, sample, write_fasta

sys.path.append(str(ROOT / "fixtures"))
from make_signal import AMINO_ACIDS, ANY_KINGDOM, DILATIONS, WINDOW, SignalNetwork

# The fastest of 8, 20, 50, 200 and 1,000.
BATCH = 50
TOKENS = np.array([AMINO_ACIDS.find(chr(byte)) % 21 for byte in range(256)])


def tokenise(sequences: list[str]) -> list[np.ndarray]:
    text = "".join(sequence[:WINDOW].ljust(WINDOW, "X") for sequence in sequences).encode()
    return np.split(TOKENS[np.frombuffer(text, np.uint8)].reshape(-1, WINDOW), range(BATCH, len(sequences), BATCH))


@cache
def export(folder: Path, planar: bool) -> Path:
    """ONNX Runtime has a faster, channel-blocked convolution that only two-dimensional graphs reach."""
    path, axes = folder / f"signal-{planar}.onnx", {"tokens": {0: "batch"}, "kingdoms": {0: "batch"}}
    example = torch.zeros(2, WINDOW, dtype=torch.long), torch.zeros(2, dtype=torch.long)
    torch.onnx.export(
        SignalNetwork.built_in(planar).eval(), example, path, input_names=list(axes), dynamic_axes=axes, dynamo=False
    )
    return path


def screen(session: onnxruntime.InferenceSession, sequences: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """The probability of each class, and the best site."""
    outputs = [session.run(None, {"tokens": own, "kingdoms": np.full(len(own), ANY_KINGDOM)}) for own in tokenise(sequences)]
    odds = np.exp(np.concatenate([classes for classes, _ in outputs]))
    return odds / odds.sum(1, keepdims=True), np.concatenate([residues[:, 0].argmax(1) for _, residues in outputs])


@torch.no_grad()
def deep_taylor(network: SignalNetwork, tokens: torch.Tensor) -> torch.Tensor:
    """The z⁺ rule, from the highest logit back to the positions."""
    states = [(F.embedding(tokens, network.table) + network.context[ANY_KINGDOM]).relu().transpose(1, 2)]
    for layer, dilation in enumerate(DILATIONS):
        states.append((states[-1] + network.conv(states[-1], layer, dilation)).relu())
    strongest, places = states.pop().max(2, keepdim=True)
    score, call = network.conv(strongest, len(DILATIONS) + 1).max(1)
    shares = strongest * network.weights[-1].relu()[call[:, 0]]
    relevance = torch.zeros_like(states[0]).scatter_(2, places, shares * (score.relu() / (shares.sum(1) + 1e-20))[:, None])
    for x, weight, dilation in reversed(list(zip(states, network.weights, DILATIONS))):
        options = {"padding": 2 * dilation, "dilation": dilation}
        quotients = relevance / (F.conv1d(x, weight.relu(), **options) + x + 1e-20)
        relevance = x * (F.conv_transpose1d(quotients, weight.relu(), **options) + quotients)
    return relevance.sum(1)


def training_step(planar: bool) -> Peer:
    tokens, kingdoms = torch.randint(20, (32, WINDOW)), torch.randint(5, (32,))
    classes, sites, regions = torch.randint(7, (32,)), torch.randint(WINDOW, (6,)), torch.randint(7, (32, WINDOW))
    network = SignalNetwork.built_in(planar).train()
    optimiser = torch.optim.AdamW(network.parameters(), 1e-4, fused=True)

    def step(clock: Clock) -> None:
        with clock.core():
            class_logits, residue_logits = network(tokens, kingdoms)
            loss = F.cross_entropy(class_logits, classes) + F.cross_entropy(residue_logits[:6, 0], sites)
            optimiser.zero_grad()
            (loss + F.cross_entropy(residue_logits[:, 5:], regions)).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()

    return step


def run(bench: Bench) -> None:
    proteins, fasta, out = bench.proteins(), bench.scratch / "in.faa", bench.scratch / "out.tsv"

    def in_onnx(clock: Clock, planar: bool = True, accurate: bool = False) -> None:
        session, (ids, sequences) = esm.session(export(bench.kept, planar)), read_fasta(fasta)
        language = accurate and esm.session(esm.export(bench.kept, "esm2-35m", 9))
        with clock.core():
            classes, sites = screen(session, sequences)
            # The small network on ESM-2's states is left out, in the peer's favour.
            if language:
                esm.embed(language, [sequences[i][:WINDOW] for i in np.flatnonzero(classes[:, :5].sum(1) > 0.02)])
        pl.DataFrame({"id": ids, "class": classes.argmax(1), "p": classes.max(1), "site": sites}).write_csv(out, separator="\t")

    def in_pytorch(clock: Clock) -> None:
        network, (ids, sequences) = SignalNetwork.built_in().eval(), read_fasta(fasta)
        with clock.core():
            relevance = torch.cat([deep_taylor(network, torch.from_numpy(own)) for own in tokenise(sequences)]).numpy()
        rows = {"id": pl.Series(ids).gather(np.arange(len(ids)).repeat(WINDOW)), "position": np.tile(np.arange(WINDOW), len(ids))}
        pl.DataFrame(rows | {"relevance": relevance.ravel()}).write_csv(out, separator="\t")

    either: dict[str, Peer] = {"ONNX Runtime": in_onnx, "ONNX Runtime, 1-D": lambda clock: in_onnx(clock, planar=False)}
    jobs: list[tuple[str, list[str], str, list[str | Path], dict[str, Peer]]] = [
        ("Signal peptides, one protein", proteins[:1], "fast", [], either),
        ("Signal peptides, a proteome", proteins, "fast", [], either),
        (
            "Signal peptides, `--relevance`",
            proteins,
            "relevance",
            ["--relevance", bench.scratch / "r.tsv"],
            {"PyTorch": in_pytorch},
        ),
        (
            "Signal peptides, `--accurate`, 500",
            sample(proteins, 500),
            "accurate",
            ["--accurate"],
            {"ONNX Runtime": lambda clock: in_onnx(clock, accurate=True)},
        ),
    ]
    for job, sequences, mode, options, peers in jobs:
        if bench.wants(job):
            write_fasta(fasta, sequences)
            if mode == "accurate":
                esm.export(bench.kept, "esm2-35m", 9)
            bench.row(job, peers, [["signal", "predict", fasta, "-o", out, *options]], lambda: library("signal", fasta, mode)[0])
    if bench.wants(job := "Signal peptides, a training step"):
        steps = {"PyTorch": training_step(planar=True), "PyTorch, 1-D": training_step(planar=False)}
        bench.row(job, steps, [], lambda: criterion("signal", "signal/train 40 steps") / 40)
