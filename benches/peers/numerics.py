"""Products beside faer and OpenBLAS; fusion and mutual information beside NumPy, scikit-learn and PyTorch."""

import itertools
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import scipy.linalg
from common import Bench, Clock, Peer, fastest, library, output
from sklearn.utils.extmath import randomized_svd

SHAPES = [(2047, 2049, 1999), (4099, 1921, 479), (127, 4093, 4099), (97, 61, 419), (251, 257, 23)]
STEPS = 20
Job = Callable[[list[np.ndarray]], np.ndarray]


def draw_sources(folder: Path, rows: int, widths: tuple[int, ...]) -> list[Path]:
    """Correlated ones, with a fading spectrum."""
    random, paths = np.random.default_rng(0), [folder / f"{i}.npy" for i in range(len(widths))]
    latent = random.standard_normal((rows, 1500), dtype=np.float32) / np.arange(1, 1501, dtype=np.float32) ** 0.7
    for path, width in zip(paths, widths):
        noise = 0.1 * random.standard_normal((rows, width), dtype=np.float32)
        np.save(path, latent @ random.standard_normal((1500, width), dtype=np.float32) + noise)
    return paths


def products(bench: Bench) -> None:
    for m, n, k in SHAPES:
        if bench.wants(job := f"`f32` product, {m} × {n} × {k}"):
            example = ["--release", "--manifest-path", "benches/peers/faer/Cargo.toml", "--example", "gemm"]
            ours, faer = map(float, output("cargo", "run", "-q", *example, m, n, k).split())
            a, b, c = (np.random.default_rng(0).random(size, dtype=np.float32) for size in [(m, k), (k, n), (m, n)])
            seconds, peer = min((faer, "faer"), (fastest(partial(np.matmul, a, b, out=c)), "OpenBLAS"))
            print(json.dumps({"job": job, "peer": peer, "peer_core": seconds, "library": ours}), flush=True)


def gram_svd(sources: list[np.ndarray], rank: int) -> np.ndarray:
    x = np.hstack(sources)
    if len(x) < x.shape[1]:
        return scipy.linalg.eigh(x @ x.T, driver="evd")[1][:, -rank:]
    values, vectors = scipy.linalg.eigh(x.T @ x, driver="evd")
    return x @ (vectors[:, -rank:] / np.sqrt(values[-rank:]))


def one_to_n(sources: list[np.ndarray], dim: int) -> np.ndarray:
    """The paper's descent, with gradients by hand so that each step takes three products and no more."""
    e = np.hstack(sources)
    w, p, rate = e[:, :dim].copy(), np.vstack([np.eye(own.shape[1], dim, dtype=np.float32) for own in sources]), 1e-4

    def evaluate(w: np.ndarray, p: np.ndarray) -> tuple[np.ndarray, float]:
        residual = e - w @ p.T
        return residual, float(np.einsum("ij,ij->i", residual, residual).sum(dtype=float) + np.square(p).sum(dtype=float))

    residual, loss = evaluate(w, p)
    for _ in range(STEPS):
        dw, dp = 2 * (residual @ p), 2 * (residual.T @ w - p)
        while (tried := evaluate(w + rate * dw, p + rate * dp))[1] >= loss:
            rate *= 0.8
        w, p, (residual, loss) = w + rate * dw, p + rate * dp, tried
    return w


def information(sources: list[np.ndarray]) -> np.ndarray:
    ends = np.cumsum([0] + [own.shape[1] for own in sources])
    blocks, covariance = [np.arange(a, b) for a, b in itertools.pairwise(ends)], np.cov(np.hstack(sources), rowvar=False)

    def volume(columns: np.ndarray) -> float:
        return np.linalg.slogdet(covariance[np.ix_(columns, columns)])[1]

    alone, pairs = [volume(block) for block in blocks], itertools.combinations(range(len(blocks)), 2)
    return np.array([alone[i] + alone[j] - volume(np.r_[blocks[i], blocks[j]]) for i, j in pairs]) / np.log(4)


def run(bench: Bench) -> None:
    products(bench)
    fit, out = bench.scratch / "fit", bench.scratch / "out.npy"

    def from_files(job: Job) -> Peer:
        def peer(clock: Clock) -> None:
            sources = [np.load(path) for path in paths]
            with clock.core():
                result = job([own / np.sqrt(np.einsum("ij,ij->i", own, own))[:, None] for own in sources])
            np.save(out, result)

        return peer

    for method, rows, widths, dim in [
        ("svd", 211, (320, 480), 50),
        ("svd", 12_007, (320, 480), 199),
        ("svd", 12_312, (1024, 1900, 768), 1000),
        ("one-to-n", 9973, (320, 480, 641), 301),
    ]:
        if bench.wants(job := f"`fuse` by {method}, {rows:,} × {sum(widths):,} to {dim:,}"):
            paths = draw_sources(bench.scratch, rows, widths)
            peers = {"NumPy": from_files(partial(gram_svd, rank=dim) if method == "svd" else partial(one_to_n, dim=dim))}
            if method == "svd" and dim < 1000:
                peers["scikit-learn"] = from_files(lambda sources: randomized_svd(np.hstack(sources), dim, random_state=0)[0])
            options = ["--method", method, "--dim", str(dim), *([] if method == "svd" else ["--steps", str(STEPS)])]
            commands = [["fuse", "fit", *paths, *options, "-o", fit], ["fuse", "apply", fit, *paths, "-o", out]]
            bench.row(job, peers, commands, lambda: library("fuse", method, dim, STEPS, *paths)[0])
    for rows, widths in [(1009, (320, 480)), (16_292, (1024, 1900, 768))]:
        if bench.wants(job := f"`mi`, {rows:,} × {sum(widths):,}"):
            paths = draw_sources(bench.scratch, rows, widths)
            bench.row(job, {"NumPy": from_files(information)}, [["mi", *paths]], lambda: library("mi", *paths)[0])
