"""Checks that each folder of src/ uses only those above it in docs/architecture.md, and that only `io` touches files."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def main() -> None:
    order = re.findall(r"^\| `src/(\w+)/` \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
    assert sorted([*order, "bin"]) == sorted(path.name for path in (ROOT / "src").iterdir() if path.is_dir())
    for place, folder in enumerate(order):
        for path in (ROOT / "src" / folder).rglob("*.rs"):
            code = re.sub(r"//.*", "", path.read_text())
            below = set(re.findall(r"crate::(\w+)", code)) & set(order[place + 1 :])
            assert not below, f"{path} uses {below}"
            assert folder == "io" or not re.search(r"std::(fs|env)|println!", code), f"{path} touches a file or a terminal"
    print(f"the {len(order)} folders depend one way")


if __name__ == "__main__":
    main()
