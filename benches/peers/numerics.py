"""Times the numerical jobs in protlens, faer, NumPy, scikit-learn and PyTorch, at the meta-embedding paper's sizes.

    env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE python numerics.py gemm svd mi mlp

Prints one JSON line for each job and peer. Those two variables, where set, hold OpenBLAS to AVX2.
`svd` and `mi` take real embeddings with --sources A.npy B.npy ...; else they draw correlated ones.
"""

import argparse
import itertools
from functools import partial

import numpy as np
import scipy.linalg
import torch
from common import cargo, fastest, report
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


def svd(sources: list[np.ndarray]) -> None:
    unit = [s[:12312] / np.linalg.norm(s[:12312], axis=1, keepdims=True) for s in sources]
    x = np.hstack(unit)
    rank = min(1000, x.shape[1] // 2)
    job = f"svd {x.shape[0]}x{x.shape[1]} rank {rank}"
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

    report(f"mi {len(sources[0])}x{ends[-1]}", "numpy cov + slogdet", seconds=fastest(all_pairs))


def mlp(_: list[np.ndarray]) -> None:
    nn = torch.nn
    for hidden, autocast in itertools.product((2048, 16384), (False, True)):
        model = nn.Sequential(
            nn.Linear(1000, hidden),
            nn.ReLU(),
            nn.Dropout(0.5),
            nn.Linear(hidden, hidden),
            nn.ReLU(),
            nn.Linear(hidden, 1195),
        )
        sgd = torch.optim.SGD(model.parameters(), 1e-4, 0.9, weight_decay=1e-5, nesterov=True, fused=True)
        x, y = torch.randn(128, 1000), torch.randint(1195, (128,))

        def step() -> None:
            sgd.zero_grad()
            with torch.autocast("cpu", torch.bfloat16, enabled=autocast):
                loss = nn.functional.cross_entropy(model(x), y)
            loss.backward()
            sgd.step()

        report(f"mlp step, hidden {hidden}, batch 128", "torch bf16" if autocast else "torch f32", ms=1e3 * fastest(step, 4))


def main() -> None:
    jobs = {job.__name__: job for job in (gemm, svd, mi, mlp)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="+", choices=jobs)
    parser.add_argument("--sources", nargs="+")
    args = parser.parse_args()
    sources = [np.load(path) for path in args.sources] if args.sources else draw_sources()
    for name in args.jobs:
        jobs[name](sources)


if __name__ == "__main__":
    main()
