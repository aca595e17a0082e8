"""Sets sceneseek up in .venv, once, and runs it. Needs only Python 3.11 or later.

python run.py serve FOLDER      or any other sceneseek command
python run.py test              with any of pytest's arguments
"""

import hashlib
import os
import signal
import subprocess
import sys
import venv
from pathlib import Path

PROJECT = Path(__file__).resolve().parent
ENVIRONMENT = PROJECT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
EXTRAS = {"test": "dev", "evaluate": "camera,research", "train": "camera,train", "enable": "camera,words"}


def install(extras: str) -> None:
    """Unless it has been done for these requirements, in this place."""
    requirements = (PROJECT / "pyproject.toml").read_bytes() + (PROJECT / "constraints.txt").read_bytes()
    digest = hashlib.sha256(requirements + os.fsencode(PROJECT)).hexdigest()[:12]
    if any((ENVIRONMENT / f"installed-{name}-{digest}").exists() for name in (extras, "dev")):
        return
    print(f"Installing into {ENVIRONMENT}. This takes a few minutes, once.", file=sys.stderr)
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    command = [
        str(PYTHON),
        "-m",
        "pip",
        "install",
        "--quiet",
        "--constraint",
        "constraints.txt",
        "--editable",
        f".[{extras}]",
    ]
    if subprocess.call(command, cwd=PROJECT, stdout=sys.stderr):
        sys.exit("The installation failed.")
    (ENVIRONMENT / f"installed-{extras}-{digest}").touch()


def main(arguments: list[str]) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("sceneseek needs Python 3.11 or later.")
    first = arguments[0] if arguments else ""
    install(EXTRAS.get(first, "camera"))
    if first == "test":
        os.chdir(PROJECT)
    command = [
        str(PYTHON),
        "-m",
        *(["pytest", "-n", "2", *arguments[1:]] if first == "test" else ["sceneseek", *arguments]),
    ]
    if os.name != "nt":
        os.execv(PYTHON, command)  # so that signals reach the server itself
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the console sends Ctrl+C to the child too
    sys.exit(subprocess.call(command))


if __name__ == "__main__":
    main(sys.argv[1:])
