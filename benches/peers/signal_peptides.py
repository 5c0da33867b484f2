"""Times signal peptide prediction and training beside ONNX Runtime and PyTorch, on the built-in network.

    env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE python signal_peptides.py proteome.faa

Prints one JSON line for each job and peer. The peers get tokens in memory, at their best batch size.
"""

import argparse
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
import torch
import torch.nn.functional as F
from common import ROOT, binary, criterion, fastest, peak_megabytes, report

sys.path.append(str(ROOT / "fixtures"))
from make_signal import WINDOW, SignalNetwork


def whole_process(fasta: Path, folder: Path) -> None:
    records = [">" + record + "\n" for record in ("\n" + fasta.read_text()).split("\n>")[1:]]
    thousand, million = folder / "thousand.faa", folder / "million.faa"
    thousand.write_text("".join(records[:1000]))
    with million.open("w") as file:
        file.writelines(f">{i}_{records[i % len(records)][1:]}" for i in range(1_000_000))
    a, b, c = np.ones((3, 2048, 2048), dtype=np.float32)
    report("gemm 2048x2048x2048", "openblas", ms=1e3 * fastest(partial(np.matmul, a, b, out=c)))
    predict = [binary(), "signal", "predict", "-q", "-o", str(folder / "calls.tsv")]
    for job, options in [("1000 proteins", []), ("with relevance", ["--relevance", str(folder / "relevance.tsv")])]:
        run = partial(subprocess.run, [*predict, str(thousand), *options], check=True)
        report(job, "protlens process", ms=1e3 * fastest(run, 2))
    accurate = partial(subprocess.run, [*predict, str(fasta), "--accurate"], check=True)
    report("the whole file with --accurate", "protlens process", ms=1e3 * fastest(accurate))
    report("a million proteins", "protlens process", megabytes=peak_megabytes([*predict, str(million)]))


def inference(folder: Path) -> None:
    report("predict 1000", "protlens", ms=1e3 * criterion("signal", "signal/predict 1000"))
    tokens, kingdoms = torch.randint(20, (1000, WINDOW)), torch.full((1000,), 4)
    best = []
    # ONNX Runtime has a faster, channel-blocked convolution that only two-dimensional graphs reach.
    for planar in (False, True):
        path, axes = str(folder / "signal.onnx"), {"tokens": {0: "batch"}, "kingdoms": {0: "batch"}}
        network = SignalNetwork.built_in(planar).eval()
        torch.onnx.export(network, (tokens, kingdoms), path, input_names=list(axes), dynamic_axes=axes, dynamo=False)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        session = onnxruntime.InferenceSession(path, options)
        for size in (8, 20, 50, 200, 1000):
            feeds = [{"tokens": t.numpy(), "kingdoms": k.numpy()} for t, k in zip(tokens.split(size), kingdoms.split(size))]
            best.append(fastest(lambda: [session.run(None, feed) for feed in feeds], 0.5))
    report("predict 1000", "onnxruntime", ms=1e3 * min(best))


def training() -> None:
    report("training step of 32", "protlens", ms=1e3 * criterion("signal", "signal/train 40 steps") / 40)
    tokens, kingdoms = torch.randint(20, (32, WINDOW)), torch.randint(5, (32,))
    classes, sites, regions = torch.randint(7, (32,)), torch.randint(WINDOW, (6,)), torch.randint(7, (32, WINDOW))
    best = []
    for planar in (False, True):
        network = SignalNetwork.built_in(planar).train()
        optimiser = torch.optim.AdamW(network.parameters(), 1e-4, fused=True)

        def step() -> None:
            class_logits, residue_logits = network(tokens, kingdoms)
            loss = F.cross_entropy(class_logits, classes) + F.cross_entropy(residue_logits[:6, 0], sites)
            optimiser.zero_grad()
            (loss + F.cross_entropy(residue_logits[:, 5:], regions)).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()

        best.append(fastest(step, 2))
    report("training step of 32", "torch", ms=1e3 * min(best))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fasta", type=Path, help="at least 1,000 proteins")
    with tempfile.TemporaryDirectory() as folder:
        whole_process(parser.parse_args().fasta, Path(folder))
        inference(Path(folder))
    training()


if __name__ == "__main__":
    main()
