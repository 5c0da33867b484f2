"""Times the training of heads in protlens, scikit-learn and PyTorch.

    python heads.py mlp
    python heads.py logistic --data train.fasta --valid valid.fasta --label fold --sources a.npy b.npy

Prints one JSON line for each job and peer. The sources are from `protlens embed`, of both FASTA files in that order.
"""

import argparse
import re
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import scipy.special
import torch
from common import binary, cargo, criterion, fastest, report
from safetensors.numpy import load_file
from sklearn.linear_model import LogisticRegression
from torch import nn


def objective(x: np.ndarray, labels: np.ndarray, weights: np.ndarray, intercepts: np.ndarray) -> float:
    """scikit-learn's at C = 1, summed over the rows, in f64."""
    weights = weights.astype(np.float64)
    logits = scipy.special.log_softmax(x @ weights + intercepts, axis=1)
    return float(0.5 * (weights**2).sum() - logits[np.arange(len(x)), labels].sum())


def logistic(args: argparse.Namespace) -> None:
    """The whole of `train`; scikit-learn's `fit` alone; and our library, stopped once it has passed that objective."""
    names = re.findall(rf"^>.*\b{args.label}=(\S+)", Path(args.data).read_text(), re.MULTILINE)
    labels = np.unique(names, return_inverse=True)[1]
    sources = [np.load(path)[: len(labels)] for path in args.sources]
    x = np.hstack([source / np.linalg.norm(source, axis=1, keepdims=True) for source in sources])
    x = (x - x.mean(0)) / x.std(0)
    job = f"logistic {x.shape[0]}x{x.shape[1]}, {labels.max() + 1} classes"

    with tempfile.NamedTemporaryFile() as model:
        command = [binary(), "-q", "train", args.data, "--valid", args.valid, "--label", args.label, "--paper", "--no-cache"]
        command += ["-o", model.name, *(f"--external={path}" for path in args.sources)]
        start = time.perf_counter()
        subprocess.run(command, check=True)
        seconds = time.perf_counter() - start
        linear = load_file(model.name)["linear"]
    report(job, "protlens process", seconds=seconds, objective=objective(x, labels, linear[:-1], linear[-1]))

    start = time.perf_counter()
    peer = LogisticRegression(max_iter=5000).fit(x, labels)
    seconds, goal = time.perf_counter() - start, objective(x, labels, peer.coef_.T, peer.intercept_)
    report(job, "sklearn", seconds=seconds, objective=goal)

    with tempfile.NamedTemporaryFile() as rows:
        np.column_stack([labels, x]).astype("<f4").tofile(rows.name)
        for tolerance in ("1e-2", "3e-3", "1e-3", "3e-4", "1e-4"):
            seconds, found = map(
                float, cargo("bench", "--bench", "logistic", "--", rows.name, str(x.shape[1]), tolerance).split()
            )
            if found <= goal:
                break
    report(job, "protlens library", seconds=seconds, objective=found)


def mlp(args: argparse.Namespace) -> None:
    """The paper's MLP on 1,000 features."""
    for width in (2048, 16384):
        job = f"mlp step, width {width}, batch 128"
        report(job, "protlens", ms=1e3 * criterion("heads", f"step/mlp {width}"))
        layers = [nn.Linear(1000, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Dropout(0.1), nn.Linear(width, 1195)]
        model, x, y = nn.Sequential(*layers), torch.randn(128, 1000), torch.randint(1195, (128,))
        sgd = torch.optim.SGD(model.parameters(), 1e-4, 0.9, weight_decay=1e-5, nesterov=True, fused=True)

        def step() -> None:
            sgd.zero_grad()
            with torch.autocast("cpu", torch.bfloat16, enabled=precision == "bf16"):
                loss = nn.functional.cross_entropy(model(x), y)
            loss.backward()
            sgd.step()

        for precision in args.precisions:
            report(job, f"torch {precision}", ms=1e3 * fastest(step, 4))


def main() -> None:
    jobs = {job.__name__: job for job in (logistic, mlp)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    for option in ("--data", "--valid", "--label"):
        parser.add_argument(option)
    parser.add_argument("--sources", nargs="+")
    parser.add_argument("--precisions", nargs="+", choices=["f32", "bf16"], default=["f32", "bf16"])
    args = parser.parse_args()
    jobs[args.job](args)


if __name__ == "__main__":
    main()
