"""What the side-by-side scripts share: their inputs, timing, and running our side."""

import json
import os
import re
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
Arguments = Sequence[object]


class Clock:
    """A peer does its whole job, from files to files, and marks the part that works on data in memory."""

    seconds = 0.0

    @contextmanager
    def core(self) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds += time.perf_counter() - start


Peer = Callable[[Clock], object]


def fastest(run: Callable[[], object], budget: float = 1.0) -> float:
    """The least wall time of the runs that start within the budget."""
    times: list[float] = []
    while sum(times) < budget:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return min(times)


def report(job: str, peer: str, **figures: float) -> None:
    print(json.dumps({"job": job, "peer": peer, **{k: float(f"{v:.4g}") for k, v in figures.items()}}), flush=True)


def output(*command: object) -> str:
    return subprocess.run([str(word) for word in command], cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


@cache
def executables(bench: str = "library") -> dict[str, str]:
    """Builds a benchmark and the command line, and returns their paths by name."""
    messages = map(json.loads, output("cargo", "bench", "-q", "--no-run", "--message-format=json", "--bench", bench).splitlines())
    return {message["target"]["name"]: message["executable"] for message in messages if message.get("executable")}


def protlens(*arguments: object) -> str:
    return output(executables()["protlens"], "-q", *arguments)


def library(*arguments: object) -> list[float]:
    """What `benches/library.rs` prints."""
    return [float(word) for word in output(executables()["library"], *arguments).split()]


def criterion(bench: str, name: str) -> float:
    """The median seconds of one of our criterion benchmarks."""
    printed = output(executables(bench)[bench], "--bench", "--output-format", "bencher", "--exact", name)
    return int(re.findall(r"bench: +([\d,]+) ns", printed)[0].replace(",", "")) / 1e9


def measure(arguments: Arguments) -> tuple[float, float]:
    """The seconds and the peak megabytes of one run. GNU time keeps this process's own memory out of the figure."""
    command, start = ["time", "-f", "%M", executables()["protlens"], "-q", *map(str, arguments)], time.perf_counter()
    result = subprocess.run(command, check=False, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return time.perf_counter() - start, int(result.stderr.split()[-1]) * 1024 / 1e6


def read_fasta(path: Path) -> tuple[list[str], list[str]]:
    """The headers and the sequences."""
    records = [record.partition("\n") for record in ("\n" + path.read_text()).split("\n>")[1:]]
    return [record[0] for record in records], [record[2].replace("\n", "").rstrip("*") for record in records]


def write_fasta(path: Path, sequences: Sequence[str]) -> Path:
    path.write_text("".join(f">p{i}\n{sequence}\n" for i, sequence in enumerate(sequences)))
    return path


def sample(items: list[str], count: int) -> list[str]:
    return items[:: max(1, len(items) // count)][:count]


@dataclass
class Bench:
    proteome: Path
    folds: Path
    unirep: Path | None
    # Exported models and embeddings, which later runs use again.
    kept: Path
    scratch: Path
    # A pattern for the jobs to run, and whether the slowest are among them.
    only: str
    slow: bool

    def wants(self, job: str, slow: bool = False) -> bool:
        return bool(re.search(self.only, job)) and (self.slow or not slow)

    def proteins(self) -> list[str]:
        return read_fasta(self.proteome)[1]

    def row(self, job: str, peers: Mapping[str, Peer], commands: Sequence[Arguments], ours: Callable[[], float]) -> None:
        """Prints the times of the fastest of `peers`, of our `commands` together, and of `ours` in the library."""
        times = {}
        for name, peer in peers.items():
            clocks: list[Clock] = []

            def run() -> None:
                clocks.append(Clock())
                peer(clocks[-1])

            times[name] = (fastest(run, 2), min(clock.seconds for clock in clocks))
        name = min(times, key=lambda name: times[name][1])
        row = {"job": job, "peer": name, "peer_whole": min(own[0] for own in times.values()), "peer_core": times[name][1]}
        # The peers' threads spin for a moment after their work.
        time.sleep(0.3)
        if commands:
            first, megabytes = zip(*map(measure, commands))
            again = fastest(lambda: [protlens(*command) for command in commands]) if sum(first) < 3 else sum(first)
            row |= {"command": min(sum(first), again), "megabytes": max(megabytes)}
        print(json.dumps(row | {"library": ours()}), flush=True)


def threads() -> int:
    return int(os.environ.get("OMP_NUM_THREADS", len(os.sched_getaffinity(0))))
