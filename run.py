"""Sets sceneseek up in .venv, once, and runs it. It needs only Python 3.14 or 3.15.

python run.py serve FOLDER      or any other sceneseek command
python run.py test              with any of pytest's arguments
python run.py faiss gpu         runs shortlists on an NVIDIA GPU too; `faiss cpu` undoes it
"""

from __future__ import annotations  # so that an older Python gets as far as being told

import hashlib
import os
import platform
import re
import signal
import subprocess
import sys
import sysconfig
import urllib.request
import venv
from pathlib import Path

PROJECT = Path(__file__).resolve().parent
ENVIRONMENT = PROJECT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
GPU_FAISS = ENVIRONMENT / "wants-faiss-gpu"
CHECKED_GPUS = ENVIRONMENT / "checked-gpus"  # as they were listed when torch and FAISS last suited them
EXTRAS = {"test": "dev", "evaluate": "camera,research", "train": "camera,train", "enable": "camera,words"}
TORCH_INDEX = "https://download.pytorch.org/whl"
CUDA_BUILD = "cu132"
FAISS_CAPABILITY = 7.0
TRY_GPU = "import torch; print(torch.ones(1, device='cuda').add(1).item())"


def obstacle(python: tuple[int, ...], system: str, machine: str, release: str) -> str | None:
    """Why a machine lacks the wheels that sceneseek needs, if it does. `release` is that of macOS or of glibc."""
    version = tuple(int(part) for part in release.split(".")[:2] if part.isdigit())
    if not (3, 14) <= python <= (3, 15):
        return f"it needs Python 3.14 or 3.15, and this is {python[0]}.{python[1]}"
    if system == "darwin" and machine != "arm64":
        return "PyTorch and numba have no builds for Intel Macs, nor for an Intel Python on Apple silicon"
    if system == "darwin":
        return None if version >= (14,) else f"PyTorch needs macOS 14 or later, and this is {release}"
    if system == "win32" and python >= (3, 15):
        return "FAISS has no build for Python 3.15 on Windows: use Python 3.14"
    if (system, machine) not in (("win32", "amd64"), ("linux", "x86_64"), ("linux", "aarch64")):
        return f"PyTorch, FAISS and numba have no builds for {system} on {machine}"
    return "PyTorch needs a Linux with glibc 2.28 or later" if system == "linux" and version < (2, 28) else None


def list_gpus() -> str:
    """A line for each NVIDIA GPU, with its driver and its compute capability."""
    return output("nvidia-smi", "--query-gpu=driver_version,compute_cap", "--format=csv,noheader")


def parse_gpus(gpus: str) -> list[tuple[int, float]]:
    """The major version of each one's driver, and its capability."""
    found = re.findall(r"^(\d+)[\d.]*, (\d+\.\d+)", gpus, re.MULTILINE)
    return [(int(driver), float(capability)) for driver, capability in found]


def torch_build(gpus: str) -> str:
    """The build that suits the first GPU."""
    if not parse_gpus(gpus):
        return "cpu"
    driver, capability = parse_gpus(gpus)[0]
    return CUDA_BUILD if driver >= 580 and capability >= 7.5 else "cpu"


def faiss_obstacle(gpus: str) -> str | None:
    """Why faiss-gpu cannot be used, if it cannot. It aborts the process on a GPU that it has no kernels for."""
    oldest = min((capability for _, capability in parse_gpus(gpus)), default=FAISS_CAPABILITY)
    if oldest < FAISS_CAPABILITY:
        return f"faiss-gpu needs compute capability {FAISS_CAPABILITY} or more, and a GPU here has {oldest}"
    return None


def output(*command: str | Path) -> str:
    """What a command prints; nothing if it is absent or fails."""
    try:
        return subprocess.check_output(command, stderr=subprocess.DEVNULL, text=True, timeout=60)
    except (OSError, subprocess.SubprocessError):
        return ""


def pip(*arguments: str) -> bool:
    locked = ["--constraint", "constraints.txt"] if arguments[0] == "install" else []
    return not subprocess.call([PYTHON, "-m", "pip", *arguments, *locked], cwd=PROJECT, stdout=sys.stderr)


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def make_environment() -> None:
    """One that has no pip, or that another Python made, is made again."""
    if output(PYTHON, "-c", "import pip, sys; print(sys.version)").strip() == sys.version:
        return
    if any(ENVIRONMENT.glob("*")) and not (ENVIRONMENT / "pyvenv.cfg").exists():
        sys.exit(f"{ENVIRONMENT} is not a Python environment: move it away.")
    wanted_gpu = GPU_FAISS.exists()
    try:
        venv.create(ENVIRONMENT, clear=True, with_pip=True, symlinks=os.name != "nt")
    except (subprocess.CalledProcessError, SystemExit):
        sys.exit("This Python cannot make an environment with pip. On Debian or Ubuntu: sudo apt install python3-venv")
    if wanted_gpu:
        GPU_FAISS.touch()


def torch_index(build: str) -> list[str]:
    """pip's arguments for PyTorch's own index of a build; none if that cannot be reached."""
    try:
        urllib.request.urlopen(f"{TORCH_INDEX}/{build}/torch/", timeout=3).close()
    except OSError:
        return []
    return ["--index-url", f"{TORCH_INDEX}/{build}"]


def install_torch() -> None:
    """PyPI has one build for each system: with 3 GB of CUDA on Linux, and with none on Windows."""
    if sys.platform == "darwin":
        return
    gpus = list_gpus()
    build = torch_build(gpus)
    if build == "cpu" and parse_gpus(gpus):
        say("PyTorch needs driver 580 or later and compute capability 7.5 or more, so this GPU is not used.")
    index = torch_index(build)
    if not index:
        say("PyTorch's own index cannot be reached, so torch comes from pip's usual sources.")
        return
    say(f"Installing PyTorch's {build} build.")
    if not pip("install", "--no-deps", *index, "torch"):
        say("That build could not be installed, so torch comes from pip's usual sources.")


def replace_torch(build: str) -> bool:
    """pip takes every build of a version for the same, and so has to be forced."""
    index = torch_index(build)
    if not index and (sys.platform, build) != ("linux", CUDA_BUILD):  # for which PyPI's own build will do
        return False
    say(f"The installed PyTorch cannot use this GPU, so its {build} build takes its place.")
    return pip("install", "--force-reinstall", "--no-deps", *index, "torch") and pip("install", "torch")


def follow_gpus() -> None:
    """After a change of GPU or driver, replace what no longer suits it. A GPU that has gone changes nothing."""
    gpus = list_gpus()
    if not parse_gpus(gpus) or (CHECKED_GPUS.exists() and CHECKED_GPUS.read_text() == gpus):
        return
    if GPU_FAISS.exists() and faiss_obstacle(gpus):
        say(f"FAISS goes back to the CPU: {faiss_obstacle(gpus)}.")
        if not install_faiss("cpu"):
            sys.exit("The installation failed.")
        GPU_FAISS.unlink()
    build = torch_build(gpus)
    if build == "cpu" or output(PYTHON, "-c", TRY_GPU) or replace_torch(build):
        CHECKED_GPUS.write_text(gpus)
    else:
        say(f"PyTorch's {build} build, which this GPU needs, could not be installed. The next start tries again.")


def install_faiss(kind: str) -> bool:
    """The two packages have the same files, so both go before either comes."""
    pip("uninstall", "--yes", "faiss-cpu", "faiss-gpu")
    return pip("install", f"faiss-{kind}")


def install(extras: str) -> None:
    """Unless it has been done for these requirements, in this place."""
    requirements = (PROJECT / "pyproject.toml").read_bytes() + (PROJECT / "constraints.txt").read_bytes()
    digest = hashlib.sha256(requirements + os.fsencode(PROJECT)).hexdigest()[:12]
    if PYTHON.exists() and any((ENVIRONMENT / f"installed-{name}-{digest}").exists() for name in (extras, "dev")):
        return
    machine = sysconfig.get_platform().rpartition("-")[2] if os.name == "nt" else platform.machine()
    release = platform.mac_ver()[0] or platform.libc_ver()[1]
    if reason := obstacle(sys.version_info[:2], sys.platform, machine, release):
        sys.exit(f"sceneseek cannot be installed here: {reason}.")
    say(f"Installing into {ENVIRONMENT}. This takes a few minutes, once.")
    make_environment()
    CHECKED_GPUS.unlink(missing_ok=True)
    install_torch()
    if not pip("install", "--editable", f".[{extras}]") or (GPU_FAISS.exists() and not install_faiss("gpu")):
        sys.exit("The installation failed.")
    (ENVIRONMENT / f"installed-{extras}-{digest}").touch()


def choose_faiss(arguments: list[str]) -> None:
    if arguments not in (["gpu"], ["cpu"]):
        sys.exit("Say which: python run.py faiss gpu, or python run.py faiss cpu")
    if arguments == ["gpu"] and (reason := faiss_obstacle(list_gpus())):
        sys.exit(f"FAISS stays on the CPU: {reason}.")
    GPU_FAISS.unlink(missing_ok=True)
    install("camera")
    if not install_faiss(arguments[0]):
        install_faiss("cpu")
        sys.exit("That failed, and FAISS stays on the CPU. faiss-gpu is built for Linux on x86-64 only.")
    if arguments == ["gpu"]:
        GPU_FAISS.touch()


def main(arguments: list[str]) -> None:
    first = arguments[0] if arguments else ""
    if first == "faiss":
        choose_faiss(arguments[1:])
        return
    install(EXTRAS.get(first, "camera"))
    follow_gpus()
    if first == "test":
        os.chdir(PROJECT)
    module = ["pytest", "-n", "2", *arguments[1:]] if first == "test" else ["sceneseek", *arguments]
    command = [str(PYTHON), "-m", *module]
    if os.name != "nt":
        os.execv(PYTHON, command)  # so that signals reach the server itself
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the console sends Ctrl+C to the child too
    sys.exit(subprocess.call(command))


if __name__ == "__main__":
    main(sys.argv[1:])
