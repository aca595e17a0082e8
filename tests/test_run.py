"""The first command, on machines other than this one."""

import subprocess
import sys
import venv

import pytest

import run


@pytest.mark.parametrize(
    ("machine", "cause"),
    [
        (((3, 15), "darwin", "arm64", "14.6.1"), None),
        (((3, 11), "linux", "aarch64", "2.28"), None),
        (((3, 14), "win32", "amd64", ""), None),
        (((3, 10), "linux", "x86_64", "2.35"), "Python 3.11"),
        (((3, 12), "darwin", "x86_64", "15.1"), "Intel"),
        (((3, 12), "darwin", "arm64", "13.7"), "macOS 14"),
        (((3, 15), "win32", "amd64", ""), "FAISS"),
        (((3, 12), "win32", "arm64", ""), "no builds"),
        (((3, 12), "linux", "x86_64", ""), "glibc"),
    ],
)
def test_a_machine_without_wheels_is_told_why(machine, cause):
    assert cause in run.obstacle(*machine) if cause else run.obstacle(*machine) is None


@pytest.mark.parametrize(
    ("gpus", "build"),
    [
        ("", "cpu"),
        ("No devices were found", "cpu"),
        ("580.65.06, 8.9\n580.65.06, 8.9", "cu130"),
        ("581.15, 6.1", "cu126"),
        ("570.86, 8.6", "cu126"),
        ("470.256.02, 3.5", "cpu"),
    ],
)
def test_torch_s_build_fits_the_gpu_and_its_driver(gpus, build):
    assert run.torch_build(gpus) == build


@pytest.fixture
def environment(tmp_path, monkeypatch):
    for name in ("PYTHON", "GPU_FAISS", "ENVIRONMENT"):
        monkeypatch.setattr(run, name, tmp_path / ".venv" / getattr(run, name).relative_to(run.ENVIRONMENT))
    return run.ENVIRONMENT


def test_an_environment_without_pip_is_made_again(environment):
    venv.create(environment, symlinks=sys.platform != "win32")
    run.make_environment()
    assert subprocess.call([run.PYTHON, "-m", "pip", "--version"]) == 0


def test_a_later_install_keeps_faiss_on_the_gpu(environment, monkeypatch):
    calls = []
    monkeypatch.setattr(run, "pip", lambda *arguments: not calls.append(arguments))
    monkeypatch.setattr(run, "make_environment", lambda: environment.mkdir(exist_ok=True))
    monkeypatch.setattr(run, "install_torch", lambda: None)
    run.main(["faiss", "gpu"])
    calls.clear()
    run.install("dev")
    assert calls[1:] == [("uninstall", "--yes", "faiss-cpu", "faiss-gpu"), ("install", "faiss-gpu")]
