"""What the side-by-side scripts share: timing, reporting, and running our side."""

import json
import os
import re
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def fastest(run: Callable[[], object], budget: float = 1.0) -> float:
    """The least wall time of at least two runs."""
    times: list[float] = []
    while len(times) < 2 or sum(times) < budget:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return min(times)


def report(job: str, peer: str, **figures: float) -> None:
    print(json.dumps({"job": job, "peer": peer, **{k: float(f"{v:.4g}") for k, v in figures.items()}}), flush=True)


def cargo(*arguments: str) -> str:
    """Cargo's standard output. The peers' worker threads get a moment to stop spinning first."""
    time.sleep(0.5)
    return subprocess.run(["cargo", "-q", *arguments], cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def binary() -> str:
    """The path of a fresh release build."""
    cargo("build", "--release")
    return str(Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "release" / "protlens")


def criterion(bench: str, name: str) -> float:
    """The median seconds of one of our criterion benchmarks."""
    output = cargo("bench", "--bench", bench, "--", "--output-format", "bencher", "--exact", name)
    return int(re.findall(r"bench: +([\d,]+) ns", output)[0].replace(",", "")) / 1e9


def peak_megabytes(command: list[str]) -> float:
    """Runs a command, and returns its peak memory. GNU time keeps this process's own out of the figure."""
    result = subprocess.run(["time", "-f", "%M", *command], check=True, stderr=subprocess.PIPE, text=True)
    return int(result.stderr.split()[-1]) * 1024 / 1e6
