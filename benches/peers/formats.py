"""Each file format, read and written, beside h5py, NumPy, polars and pyfastx.

The command is `fuse apply` with one source, between the format and `.npy`. It scales each row, and so do the peers.
"""

from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np
import polars as pl
import pyfastx
from common import Bench, Clock, library, protlens, read_fasta

ROWS, WIDTH = 10_007, 1024
Table = tuple[list[str], np.ndarray]


def read_h5(path: Path) -> Table:
    """Through h5py's low-level calls, which are several times faster than its usual ones."""
    with h5py.File(path) as file:
        ids = list(file)
        rows = np.empty((len(ids), WIDTH), np.float32)
        for name, row in zip(ids, rows):
            h5py.h5d.open(file.id, name.encode()).read(h5py.h5s.ALL, h5py.h5s.ALL, row)
    return ids, rows


def write_h5(path: Path, ids: list[str], rows: np.ndarray) -> None:
    with h5py.File(path, "w") as file:
        space = h5py.h5s.create_simple(rows.shape[1:])
        for name, row in zip(ids, rows):
            h5py.h5d.create(file.id, name.encode(), h5py.h5t.NATIVE_FLOAT, space).write(h5py.h5s.ALL, h5py.h5s.ALL, row)


def read_npz(path: Path) -> Table:
    archive = np.load(path)
    return archive["ids"].tolist(), archive["embeddings"]


def read_npy(path: Path) -> Table:
    return path.with_suffix(".ids.txt").read_text().split(), np.load(path)


def write_npy(path: Path, ids: list[str], rows: np.ndarray) -> None:
    path.with_suffix(".ids.txt").write_text("\n".join(ids))
    np.save(path, rows)


def read_tsv(path: Path) -> Table:
    table = pl.read_csv(path, separator="\t", schema={"id": pl.String} | {f"x{i + 1}": pl.Float32 for i in range(WIDTH)})
    return table["id"].to_list(), table.drop("id").to_numpy()


def write_tsv(path: Path, ids: list[str], rows: np.ndarray) -> None:
    table = pl.DataFrame(rows, [f"x{i + 1}" for i in range(WIDTH)], orient="row")
    table.insert_column(0, pl.Series("id", ids)).write_csv(path, separator="\t")


FORMATS: dict[str, tuple[str, Callable[[Path], Table], Callable[[Path, list[str], np.ndarray], None]]] = {
    "h5": ("h5py", read_h5, write_h5),
    "npz": ("NumPy", read_npz, lambda path, ids, rows: np.savez(path, ids=ids, embeddings=rows)),
    "npy": ("NumPy", read_npy, write_npy),
    "tsv": ("polars", read_tsv, write_tsv),
}


def scaled(rows: np.ndarray) -> np.ndarray:
    rows /= np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
    return rows


def run(bench: Bench) -> None:
    plain, out, fit = (bench.scratch / name for name in ("plain.npy", "out.npy", "fit"))
    write_npy(plain, [f"p{i}" for i in range(ROWS)], np.random.default_rng(0).standard_normal((ROWS, WIDTH), dtype=np.float32))
    protlens("fuse", "fit", plain, "--method", "concat", "-o", fit)
    for extension, (peer, read, write) in FORMATS.items():
        path = bench.scratch / f"file.{extension}"

        def reads(clock: Clock) -> None:
            with clock.core():
                ids, rows = read(path)
            write_npy(out, ids, scaled(rows))

        def writes(clock: Clock) -> None:
            ids, rows = read_npy(plain)
            scaled(rows)
            with clock.core():
                write(path, ids, rows)

        if bench.wants(job := f"Read `.{extension}`"):
            writes(Clock())
            bench.row(job, {peer: reads}, [["fuse", "apply", fit, path, "-o", out]], lambda: library("read", path)[0])
        if bench.wants(job := f"Write `.{extension}`"):
            bench.row(job, {peer: writes}, [["fuse", "apply", fit, plain, "-o", path]], lambda: library("write", plain, path)[0])
        path.unlink(missing_ok=True)

    if bench.wants(job := "Read FASTA, 25 proteomes"):
        fasta = bench.scratch / "many.faa"
        fasta.write_text(bench.proteome.read_text() * 25)

        def parses(clock: Clock, parse: Callable[[], object]) -> None:
            with clock.core():
                parse()

        peers = {"pyfastx": lambda: list(pyfastx.Fastx(str(fasta))), "Python": lambda: read_fasta(fasta)}
        timed = {name: lambda clock, parse=parse: parses(clock, parse) for name, parse in peers.items()}
        bench.row(job, timed, [], lambda: library("fasta", fasta)[0])  # type: ignore[arg-type]
