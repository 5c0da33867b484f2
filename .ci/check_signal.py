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


def fasta(records: list[list[str]], lines: int) -> str:
    return "".join(f"{line}\n" for record in records for line in record[:lines])


def out_of_fold(protlens: str, records: list[list[str]], folder: Path) -> tuple[Path, Path]:
    """The calls of `crossval` without and with `-k any`, from one training of each fold."""
    seen, tested, model = (folder / name for name in ("seen.fasta", "tested.faa", "model"))
    tables: tuple[list[str], list[str]] = ([], [])
    for partition in "012":
        seen.write_text(fasta([record for record in records if record[0][-1] != partition], 3))
        output(protlens, "signal", "train", seen, "-o", model)
        for name, kingdom in list(KINGDOMS.items())[:4]:
            tested.write_text(fasta([own for own in records if own[0][-1] == partition and f"|{name}|" in own[0]], 2))
            for rows, given in zip(tables, (kingdom, "any")):
                table = output(protlens, "-q", "signal", "predict", tested, "--model", model, "-k", given)
                rows += table.splitlines(keepends=True)[bool(rows) :]
    for name, rows in zip(("own.tsv", "any.tsv"), tables):
        (folder / name).write_text("".join(rows))
    return folder / "own.tsv", folder / "any.tsv"


def main() -> None:
    protlens, shared = sys.argv[1], Path(sys.argv[2])
    labelled, scorer = shared / "data/signal/signalp6_train.fasta", [sys.executable, str(shared / "tools/score_signal.py")]
    lines = labelled.read_text().split()
    records = [lines[first : first + 3] for first in range(0, len(lines), 3)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "plain.faa").write_text(fasta(records, 2))
        output(protlens, "signal", "predict", folder / "plain.faa", "-o", folder / "calls.tsv")
        ours = figures(output(protlens, "signal", "eval", labelled, "-k", "any"))
        theirs = figures(output(*scorer, labelled, folder / "calls.tsv"))
        assert ours.keys() == theirs.keys()
        assert all(abs(a - b) < 6e-4 for group in theirs for a, b in zip(ours[group], theirs[group]))

        own, unknown = (output(*scorer, labelled, calls) for calls in out_of_fold(protlens, records, folder))
    print(own, unknown, sep="\n")
    assert all(found >= target for found, target in zip(figures(own)["MEAN", "7 groups"], TARGETS))
    assert float(unknown.split("any type, EUKARYA: ")[1].split("%")[0]) < 1


if __name__ == "__main__":
    main()
