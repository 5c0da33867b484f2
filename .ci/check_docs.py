"""Runs every `sh` and `python` block of the README and the manual, each page in a fresh folder, and checks their links.

python .ci/check_docs.py

`protlens` must be on the PATH. A `console` block needs data or a cluster of your own, and a `cargo` line is what CI
runs anyway, so neither is run.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def check_links(page: Path) -> None:
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), f"{page.name} links to {name}"
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in (re.sub(r"[^\w -]", "", own).lower().replace(" ", "-") for own in headings), (page.name, anchor)


def run_blocks(page: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for part in ("examples", "fixtures"):
            shutil.copytree(ROOT / part, Path(folder, part), ignore=shutil.ignore_patterns("results", ".snakemake"))
        for language, code in re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL):
            program = [sys.executable, "-c"] if language == "python" else ["bash", "-e", "-c"]
            command = [*program, re.sub(r"(?m)^cargo .*", "", code)]
            result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
            assert result.returncode == 0, f"{page.name}:\n{code}\n{result.stderr}"


def main() -> None:
    pages = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    for page in pages:
        check_links(page)
        run_blocks(page)
    print(f"the commands and links of {len(pages)} pages work")


if __name__ == "__main__":
    main()
