"""The first command, on machines other than this one."""

import subprocess
import sys
import venv
from dataclasses import dataclass, field

import pytest

import run


@pytest.mark.parametrize(
    ("machine", "cause"),
    [
        (((3, 15), "darwin", "arm64", "14.6.1"), None),
        (((3, 14), "linux", "aarch64", "2.28"), None),
        (((3, 14), "win32", "amd64", ""), None),
        (((3, 13), "linux", "x86_64", "2.35"), "Python 3.14"),
        (((3, 14), "darwin", "x86_64", "15.1"), "Intel"),
        (((3, 14), "darwin", "arm64", "13.7"), "macOS 14"),
        (((3, 15), "win32", "amd64", ""), "FAISS"),
        (((3, 14), "win32", "arm64", ""), "no builds"),
        (((3, 14), "linux", "x86_64", ""), "glibc"),
    ],
)
def test_a_machine_without_wheels_is_told_why(machine, cause):
    assert cause in run.obstacle(*machine) if cause else run.obstacle(*machine) is None


@pytest.mark.parametrize(
    ("gpus", "build"),
    [
        ("", "cpu"),
        ("No devices were found", "cpu"),
        ("580.65.06, 8.9\n580.65.06, 8.9", "cu132"),
        ("581.15, 6.1", "cpu"),
        ("570.86, 8.6", "cpu"),
        ("535.54, [N/A]", "cpu"),
        ("470.256.02, 3.5", "cpu"),
    ],
)
def test_torch_s_build_fits_the_gpu_and_its_driver(gpus, build):
    assert run.torch_build(gpus) == build


@pytest.fixture
def environment(tmp_path, monkeypatch):
    for name in ("PYTHON", "GPU_FAISS", "CHECKED_GPUS", "ENVIRONMENT"):
        monkeypatch.setattr(run, name, tmp_path / ".venv" / getattr(run, name).relative_to(run.ENVIRONMENT))
    return run.ENVIRONMENT


def test_an_environment_without_pip_is_made_again(environment):
    venv.create(environment, symlinks=sys.platform != "win32")
    run.make_environment()
    assert subprocess.call([run.PYTHON, "-m", "pip", "--version"]) == 0


@dataclass
class Machine:
    """Stands in for nvidia-smi, pip, PyTorch's index and the installed torch."""

    gpus: str = ""
    torch_uses_gpu: bool = False
    online: bool = True
    calls: list = field(default_factory=list)  # of pip

    def pip(self, *arguments):
        self.calls.append(arguments)
        return self.online


@pytest.fixture
def machine(environment, monkeypatch):
    environment.mkdir()
    machine = Machine()
    monkeypatch.setattr(run, "list_gpus", lambda: machine.gpus)
    monkeypatch.setattr(run, "pip", machine.pip)
    monkeypatch.setattr(run, "output", lambda *_: "2.0" if machine.torch_uses_gpu else "")
    monkeypatch.setattr(run, "torch_index", lambda build: ["--index-url", build] if machine.online else [])
    monkeypatch.setattr(run, "make_environment", lambda: None)
    monkeypatch.setattr(run, "install_torch", lambda: None)
    return machine


def test_a_later_install_keeps_faiss_on_the_gpu(machine):
    machine.gpus = "570.86, 7.0"
    run.main(["faiss", "gpu"])
    machine.calls.clear()
    run.install("dev")
    assert machine.calls[1:] == [("uninstall", "--yes", "faiss-cpu", "faiss-gpu"), ("install", "faiss-gpu")]


@pytest.mark.parametrize("gpus", ["570.86, 6.1", "580.65.06, 8.9\n580.65.06, 5.2"])
def test_faiss_is_kept_off_a_gpu_that_it_has_no_kernels_for(machine, gpus):
    machine.gpus = gpus
    with pytest.raises(SystemExit, match=r"compute capability 7\.0"):
        run.main(["faiss", "gpu"])
    assert not machine.calls


def test_faiss_that_is_on_such_a_gpu_already_goes_back_to_the_cpu(machine):
    run.main(["faiss", "gpu"])
    machine.gpus, machine.torch_uses_gpu = "570.86, 6.1", True
    run.follow_gpus()
    assert machine.calls[-1] == ("install", "faiss-cpu")
    assert not run.GPU_FAISS.exists()


def test_a_cpu_build_is_replaced_once_after_a_driver_upgrade(machine):
    machine.gpus = "535.54, 8.6"
    run.follow_gpus()
    assert not machine.calls
    machine.gpus = "580.65.06, 8.6"
    run.follow_gpus()
    run.follow_gpus()
    assert machine.calls == [
        ("install", "--force-reinstall", "--no-deps", "--index-url", "cu132", "torch"),
        ("install", "torch"),
    ]


def test_a_build_that_works_stays_and_so_does_one_whose_gpu_is_away(machine):
    run.follow_gpus()
    machine.gpus, machine.torch_uses_gpu = "580.65.06, 8.6", True
    run.follow_gpus()
    assert not machine.calls


def test_a_replacement_that_fails_stops_nothing_and_is_tried_again(machine, capsys):
    machine.gpus, machine.online = "580.65.06, 8.6", False
    run.follow_gpus()
    assert "tries again" in capsys.readouterr().err
    machine.online = True
    run.follow_gpus()
    assert machine.calls[-1] == ("install", "torch")
