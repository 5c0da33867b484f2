"""`train` and `predict` on real embeddings beside scikit-learn and NumPy, and the MLP's step beside PyTorch."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import scipy.special
import torch
from common import Bench, Clock, Peer, criterion, library, protlens, read_fasta, threads
from formats import read_npy, scaled, write_npy
from safetensors.numpy import load_file
from sklearn.linear_model import LogisticRegression, Ridge
from threadpoolctl import threadpool_limits
from torch import nn


def embedded(bench: Bench, embedder: str | Path) -> Path:
    """The training and then the validation proteins."""
    path = bench.kept / f"folds-{Path(embedder).name}.npy"
    if not path.exists():
        protlens("embed", bench.folds / "train.fasta", bench.folds / "valid.fasta", "-e", embedder, "-o", path)
    return path


def linear(bench: Bench, job: str, embedders: list[str | Path], count: int, label: str) -> None:
    """At C = 1. The command goes on to a lower objective than scikit-learn's; the library stops once it has passed it."""
    (headers, sequences), held = read_fasta(bench.folds / "train.fasta"), len(read_fasta(bench.folds / "valid.fasta")[0])
    more_headers, more_sequences = read_fasta(bench.folds / "valid.fasta")
    folds = [re.findall(r"fold=(\S+)", header)[0] for header in headers + more_headers]
    labels = {"fold": folds, "helical": [fold[0] == "a" for fold in folds], "length": list(map(len, sequences + more_sequences))}
    step = len(headers) // count
    rows = [*range(0, step * count, step), *range(len(headers), len(headers) + held, step)]
    table, paths = bench.scratch / "labels.tsv", [bench.scratch / f"{i}.npy" for i in range(len(embedders))]
    for path, embedder in zip(paths, embedders):
        write_npy(path, ids := [f"p{row}" for row in rows], np.load(embedded(bench, embedder))[rows])
    parts = ["train"] * count + ["valid"] * (len(rows) - count)
    pl.DataFrame({"id": ids, "label": [labels[label][row] for row in rows], "set": parts}).write_csv(table, separator="\t")
    task, problem = "numbers" if label == "length" else "classes", bench.scratch / "problem.npy"
    fitted: list = []

    def peer(clock: Clock) -> None:
        y = pl.read_csv(table, separator="\t")["label"].to_numpy()
        y = y.astype(np.float32) if task == "numbers" else np.unique(y, return_inverse=True)[1]
        x = np.hstack([scaled(read_npy(path)[1]) for path in paths])
        x = (x - x[:count].mean(0)) / x[:count].std(0)
        with clock.core():
            model = (Ridge() if task == "numbers" else LogisticRegression(max_iter=5000)).fit(x[:count], y[:count])
        model.score(x[count:], y[count:])
        fitted[:] = [model, x[:count], y[:count]]

    def ours() -> float:
        model, x, y = fitted
        np.save(problem, np.column_stack([y, x]).astype(np.float32))
        if task == "numbers":
            return library("linear", problem, task, 0)[0]
        weights, scores = model.coef_.astype(float), model.decision_function(x).astype(float)
        # scikit-learn gives two classes one vector; we give each half of it, and so half of its penalty.
        logits, penalty = (np.column_stack([0 * scores, scores]), 0.25) if scores.ndim == 1 else (scores, 0.5)
        own = np.searchsorted(model.classes_, y)
        goal = penalty * (weights**2).sum() - scipy.special.log_softmax(logits, axis=1)[np.arange(len(x)), own].sum()
        attempts = (library("linear", problem, task, tolerance) for tolerance in ("1e-2", "3e-3", "1e-3", "3e-4", "1e-4", "1e-6"))
        return next(seconds for seconds, objective in attempts if objective <= goal)

    options: list[str | Path] = [*(f"-x{path}" for path in paths), "--task", task, "--paper", "--no-cache"]

    def on_one_thread(clock: Clock) -> None:
        """With few classes, that is several times faster: its OpenMP and BLAS threads get in each other's way."""
        with threadpool_limits(1):
            peer(clock)

    peers = {"scikit-learn": peer} | ({"scikit-learn, one thread": on_one_thread} if threads() > 1 else {})
    bench.row(job, peers, [["train", table, *options, "-o", bench.scratch / "model"]], ours)


def predict(bench: Bench, job: str, count: int) -> None:
    """The class, its probability and the nearest of 12,312 training proteins."""
    model, rows, out = bench.kept / "folds.safetensors", bench.scratch / "new.npy", bench.scratch / "out.tsv"
    source = embedded(bench, "esm2-35m")
    if not model.exists():
        data = [bench.folds / "train.fasta", "--valid", bench.folds / "valid.fasta", "--label", "fold"]
        protlens("train", *data, "-x", source, "--paper", "--no-cache", "-o", model)
    known = np.load(source)[:count]
    write_npy(rows, [f"p{i}" for i in range(count)], known + np.random.default_rng(0).normal(0, 0.02, known.shape).astype("f"))

    def peer(clock: Clock) -> None:
        tensors, (ids, x) = load_file(model), read_npy(rows)
        with clock.core():
            x, found = (scaled(x) - tensors["standardiser"][0]) * tensors["standardiser"][1], []
            for part in np.split(x, range(512, len(x), 512)):
                logits, similarities = (
                    part @ tensors["linear"][:-1] + tensors["linear"][-1],
                    scaled(part) @ tensors["neighbours"].T,
                )
                found.append((logits.argmax(1), scipy.special.softmax(logits, 1).max(1), similarities.argmax(1)))
        columns = dict(zip(("prediction", "confidence", "nearest"), map(np.concatenate, zip(*found))))
        pl.DataFrame({"id": ids} | columns).write_csv(out, separator="\t")

    bench.row(job, {"NumPy": peer}, [["predict", model, "-x", rows, "-o", out]], lambda: library("predict", model, rows)[0])


def mlp_step(width: int, bf16: bool) -> Peer:
    """The paper's MLP on 128 rows of 1,000 features."""
    layers = [nn.Linear(1000, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Dropout(0.1), nn.Linear(width, 1195)]
    model, x, y = nn.Sequential(*layers), torch.randn(128, 1000), torch.randint(1195, (128,))
    sgd = torch.optim.SGD(model.parameters(), 1e-4, 0.9, weight_decay=1e-5, nesterov=True, fused=True)

    def step(clock: Clock) -> None:
        with clock.core():
            sgd.zero_grad()
            with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
                loss = nn.functional.cross_entropy(model(x), y)
            loss.backward()
            sgd.step()

    step(Clock())
    return step


def run(bench: Bench) -> None:
    jobs: list[tuple[str, list[str | Path], int, str]] = [
        ("Logistic, 200 × 480, 2 classes", ["esm2-35m"], 200, "helical"),
        ("Logistic, 12,312 × 480, 2 classes", ["esm2-35m"], 12_312, "helical"),
        ("Logistic, 12,312 × 480, 1,195 classes", ["esm2-35m"], 12_312, "fold"),
        ("Logistic, 12,312 × 2,700, 1,195 classes", [bench.unirep or "", "esm2-8m", "esm2-35m"], 12_312, "fold"),
        ("Ridge, 12,312 × 800", ["esm2-8m", "esm2-35m"], 12_312, "length"),
    ]
    for job, embedders, count, label in jobs:
        if bench.wants(job, slow=label == "fold") and all(embedders):
            linear(bench, job, embedders, count, label)
    for job, count in [("`predict`, one protein", 1), ("`predict`, 10,007 proteins", 10_007)]:
        if bench.wants(job):
            predict(bench, job, count)
    for width in (2048, 16_384):
        if bench.wants(job := f"MLP step, {width:,} wide", slow=width > 2048):
            # Without its instructions, bf16 is many times slower.
            has_bf16 = torch.backends.cpu.get_cpu_capability() == "AVX512"
            peers = {"PyTorch": mlp_step(width, False)} | ({"PyTorch, `bf16`": mlp_step(width, True)} if has_bf16 else {})
            bench.row(job, peers, [], lambda: criterion("heads", f"step/mlp {width}"))
