"""Times the numerical jobs in protlens, faer, NumPy, scikit-learn and PyTorch, at the meta-embedding paper's sizes.

    env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE python numerics.py gemm svd mi one_to_n scaling

Prints one JSON line for each job and peer. Those two variables, where set, hold OpenBLAS to AVX2.
`svd` and `mi` take real embeddings with --sources A.npy B.npy ...; else they draw correlated ones.
Our `process` rows are whole commands, from files to files; `library` rows are criterion medians on drawn sources.
"""

import argparse
import itertools
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import scipy.linalg
import torch
from common import binary, cargo, criterion, fastest, peak_megabytes, report
from sklearn.utils.extmath import randomized_svd

GEMM_SHAPES = [(2048, 2048, 2048), (4096, 1920, 480), (128, 4096, 4096), (96, 64, 416), (256, 256, 24)]


def draw_sources(rows: int = 16292, widths: tuple[int, ...] = (1024, 1900, 768)) -> list[np.ndarray]:
    rng = np.random.default_rng(0)
    latent = rng.standard_normal((rows, 1500), dtype=np.float32) / np.arange(1, 1501, dtype=np.float32) ** 0.7
    return [
        latent @ rng.standard_normal((1500, width), dtype=np.float32) + 0.1 * rng.standard_normal((rows, width), dtype=np.float32)
        for width in widths
    ]


def gemm(_: list[np.ndarray]) -> None:
    for m, n, k in GEMM_SHAPES:
        shape = f"{m}x{n}x{k}"
        print(cargo("run", "--release", "--manifest-path", "benches/peers/faer/Cargo.toml", "--", shape), end="")
        a, b, c = (np.random.default_rng(0).random(size, dtype=np.float32) for size in [(m, k), (k, n), (m, n)])
        report(f"gemm {shape}", "openblas", gflops=2e-9 * m * n * k / fastest(partial(np.matmul, a, b, out=c)))


SCRATCH = tempfile.TemporaryDirectory()
FOLDER = Path(SCRATCH.name)


def saved(sources: list[np.ndarray]) -> list[str]:
    for i, source in enumerate(sources):
        np.save(FOLDER / f"{i}.npy", source)
    return [str(FOLDER / f"{i}.npy") for i in range(len(sources))]


def ours(*commands: list[str]) -> float:
    """The seconds that these protlens commands take together."""
    protlens = binary()
    return fastest(lambda: [subprocess.run([protlens, "-q", *command], check=True, cwd=FOLDER) for command in commands], 3)


def svd(sources: list[np.ndarray]) -> None:
    unit = [s[:12312] / np.linalg.norm(s[:12312], axis=1, keepdims=True) for s in sources]
    x = np.hstack(unit)
    rank = min(1000, x.shape[1] // 2)
    job = f"svd {x.shape[0]}x{x.shape[1]} rank {rank}"
    files = saved(unit)
    fit = ["fuse", "fit", *files, "--method", "svd", "--dim", str(rank), "-o", "fit"]
    report(job, "protlens process, fit and apply", seconds=ours(fit, ["fuse", "apply", "fit", *files, "-o", "fused.npy"]))
    report(job, "protlens library, fit and apply", seconds=criterion("fuse", "paper/svd"))
    report(job, "sklearn randomized_svd", seconds=fastest(lambda: randomized_svd(x, rank, random_state=0)))
    report(job, "torch svd_lowrank", seconds=fastest(lambda: torch.svd_lowrank(torch.from_numpy(x), rank + 10, 4)))
    report(job, "numpy gram + eigh", seconds=fastest(lambda: x @ scipy.linalg.eigh(x.T @ x, driver="evd")[1][:, -rank:]))


def mi(sources: list[np.ndarray]) -> None:
    ends = np.cumsum([0] + [s.shape[1] for s in sources])
    blocks = [np.arange(a, b) for a, b in itertools.pairwise(ends)]

    def all_pairs() -> list[float]:
        covariance = np.cov(np.hstack(sources), rowvar=False)
        logdet = lambda i: np.linalg.slogdet(covariance[np.ix_(i, i)])[1]
        alone = [logdet(block) for block in blocks]
        pairs = itertools.combinations(range(len(blocks)), 2)
        return [(alone[i] + alone[j] - logdet(np.r_[blocks[i], blocks[j]])) / np.log(4) for i, j in pairs]

    job = f"mi {len(sources[0])}x{ends[-1]}"
    report(job, "protlens process", seconds=ours(["mi", *saved(sources), "-o", "mi.tsv"]))
    report(job, "protlens library", seconds=criterion("fuse", "paper/mi"))
    report(job, "numpy cov + slogdet", seconds=fastest(all_pairs))


def one_to_n(sources: list[np.ndarray], dim: int = 1000, steps: int = 20) -> None:
    """The paper's descent, with gradients by hand so that each step takes three products and no more."""
    unit = [s[:12312] / np.linalg.norm(s[:12312], axis=1, keepdims=True) for s in sources]
    e = torch.from_numpy(np.hstack(unit))
    start = time.perf_counter()
    w, p, rate = e[:, :dim].clone(), torch.cat([torch.eye(s.shape[1], dim) for s in unit]), 1e-4

    def evaluate(w: torch.Tensor, p: torch.Tensor) -> tuple[torch.Tensor, float]:
        residual = torch.addmm(e, w, p.T, alpha=-1)
        return residual, float(residual.norm(dim=1).double().square().sum() + p.double().square().sum())

    residual, loss = evaluate(w, p)
    losses = [loss]
    while len(losses) <= steps:
        dw, dp = 2 * (residual @ p), 2 * (residual.T @ w - p)
        while (tried := evaluate(w + rate * dw, p + rate * dp))[1] >= losses[-1]:
            rate *= 0.8
        w, p, residual = w + rate * dw, p + rate * dp, tried[0]
        losses.append(tried[1])
    report(f"one-to-n, {steps} steps", "torch", seconds=time.perf_counter() - start)

    fit = ["fuse", "fit", *saved(unit), "--method", "one-to-n", "--dim", str(dim), "-o", "fit", "--loss", "loss.tsv"]
    seconds = ours([*fit, "--steps", str(steps)])
    difference = np.abs(np.loadtxt(FOLDER / "loss.tsv", skiprows=1)[:, 1] / losses - 1).max()
    report(f"one-to-n, {steps} steps", "protlens process", seconds=seconds, loss_difference=difference)


def scaling(sources: list[np.ndarray]) -> None:
    for times in (1, 10):
        files = saved([np.tile(source, (times, 1)) for source in sources])
        for command in (["mi", *files], ["fuse", "fit", *files, "--method", "svd"]):
            command, start = [binary(), "-q", *command, "-o", str(FOLDER / "out")], time.perf_counter()
            megabytes = peak_megabytes(command)
            report(
                f"{command[2]}, {times * len(sources[0])} rows",
                "protlens process",
                seconds=time.perf_counter() - start,
                megabytes=megabytes,
            )


def main() -> None:
    jobs = {job.__name__: job for job in (gemm, svd, mi, one_to_n, scaling)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="+", choices=jobs)
    parser.add_argument("--sources", nargs="+")
    args = parser.parse_args()
    sources = [np.load(path) for path in args.sources] if args.sources else draw_sources()
    for name in args.jobs:
        jobs[name](sources)


if __name__ == "__main__":
    main()
