"""Cross-validates the default signal peptide model, and judges it with the independent scorer.

python .ci/check_signal.py PROTLENS SHARED
"""

import subprocess
import sys
import tempfile
from pathlib import Path

TARGETS = [0.89, 0.87, 0.77, 0.75]
KINGDOMS = {"EUKARYA": "euk", "NEGATIVE": "gramn", "POSITIVE": "gramp", "ARCHAEA": "archaea", "MEAN": "MEAN"}


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def figures(table: str) -> dict[tuple[str, str], list[float]]:
    rows = [line.split("\t") for line in table.splitlines()[1:] if not line.startswith("#")]
    return {(KINGDOMS.get(row[0], row[0]), row[1]): list(map(float, row[3:7])) for row in rows if row[3]}


def score(shared: Path, labelled: Path, calls: Path, ours: str) -> str:
    """The scorer's table, after checking that our own scores agree with it."""
    theirs = output(sys.executable, shared / "tools/score_signal.py", labelled, calls)
    assert figures(ours).keys() == figures(theirs).keys()
    for group, expected in figures(theirs).items():
        assert all(abs(a - b) < 6e-4 for a, b in zip(figures(ours)[group], expected)), group
    return theirs


def main() -> None:
    protlens, shared = sys.argv[1], Path(sys.argv[2])
    labelled = shared / "data/signal/signalp6_train.fasta"
    with tempfile.TemporaryDirectory() as folder:
        calls, scores, plain = (Path(folder) / name for name in ("calls.tsv", "scores.tsv", "plain.faa"))
        lines = labelled.read_text().split()
        plain.write_text("".join(f"{header}\n{residues}\n" for header, residues in zip(lines[::3], lines[1::3])))
        output(protlens, "signal", "predict", plain, "-o", calls)
        score(shared, labelled, calls, output(protlens, "signal", "eval", labelled, "-k", "any"))

        for options in ([], ["-k", "any"]):
            output(protlens, "signal", "crossval", labelled, "-o", calls, "--scores", scores, *options)
            table = score(shared, labelled, calls, scores.read_text())
            print(table, flush=True)
            if options:
                assert float(table.split("any type, EUKARYA: ")[1].split("%")[0]) < 1
            else:
                assert all(found >= target for found, target in zip(figures(table)["MEAN", "7 groups"], TARGETS))


if __name__ == "__main__":
    main()
