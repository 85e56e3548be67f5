"""Run natmal, or its tests, from a fresh clone. Everything is installed into .venv; only Python and pip are needed.

python dev.py demo         any natmal command, on the base install
python dev.py test [ARGS]  pytest, with the extras and the peers that the tests compare with
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
TORCH = "torch==2.13.0"  # the release that is tested; the package accepts a range
FASTTEXT = "fasttext==0.9.3"  # it needs a C++ compiler; without it, the tests that compare with it are skipped


def install(name: str, *steps: list[str], check: bool = True) -> None:
    """Once, and again whenever the dependencies change."""
    stamp = ENVIRONMENT / f"{name}.installed"
    digest = hashlib.sha256(f"{ROOT}{steps}".encode() + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    if not stamp.exists() or stamp.read_text() != digest:
        print(f"Installing into {ENVIRONMENT}", file=sys.stderr)
        for step in steps:
            subprocess.run([PYTHON, "-m", "pip", "install", "--quiet", *step], cwd=ROOT, stdout=sys.stderr, check=check)
        stamp.write_text(digest)


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 - said before pip says it less clearly
        sys.exit("natmal needs Python 3.11 or newer")
    if arguments[:1] == ["test"]:
        install("test", [TORCH], ["--editable", ".[dev]"])
        install("fasttext", [FASTTEXT], check=False)
        return subprocess.call([PYTHON, "-m", "pytest", *arguments[1:]], cwd=ROOT)
    install("base", ["--editable", "."])
    return subprocess.call([PYTHON, "-m", "natmal", *arguments])


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except subprocess.CalledProcessError as failure:
        sys.exit(failure.returncode)
