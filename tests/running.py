"""Servers and commands for tests and benchmarks to talk to."""

import contextlib
import os
import socket
import subprocess
import sys
import threading
import time

import httpx2
import uvicorn

from sceneseek.api.server import configure, listen


def eventually(check, seconds=90):
    """The first true result of `check`. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.03)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def accepts(port):
    with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
        return True


class Client(httpx2.Client):
    def __init__(self, port):
        super().__init__(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False)

    def ok(self, method, path, **options):
        response = self.request(method, path, **options)
        assert response.is_success, response.text
        return response.json()

    def finished(self, job):
        return eventually(
            lambda: (now := self.ok("GET", f"/jobs/{job['id']}"))["state"] not in ("queued", "running") and now
        )

    def upload(self, files, **fields):
        return self.finished(self.ok("POST", "/index", files=[("files", pair) for pair in files.items()], data=fields))

    def search(self, photo=None, **fields):
        return self.ok("POST", "/search", files={"file": ("query", photo)} if photo else None, data=fields)["results"]


@contextlib.contextmanager
def serving(library, root_path=""):
    with listen("127.0.0.1", 0, library.settings) as listener, Client(listener.getsockname()[1]) as client:
        server = uvicorn.Server(configure(library, root_path))
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            eventually(lambda: server.started or not thread.is_alive())
            yield client
        finally:
            client.close()
            server.should_exit = True
            thread.join()


def environment(settings):
    return os.environ | {f"SCENESEEK_{name.upper()}": str(value) for name, value in settings.items()}


def command(settings, *arguments, status=0, stdin=None):
    done = subprocess.run(
        [sys.executable, "-m", "sceneseek", *map(str, arguments)],
        env=environment(settings),
        stdin=stdin,
        capture_output=True,
        text=True,
        encoding="utf-8",
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


@contextlib.contextmanager
def process(arguments, port, **options):
    """A program that listens on a loopback port."""
    with subprocess.Popen([sys.executable, *map(str, arguments)], **options) as child:
        try:
            eventually(lambda: port is None or accepts(port) or child.poll() is not None)
            yield child
        finally:
            child.kill()


@contextlib.contextmanager
def server_process(settings, *arguments, **options):
    port = free_port()
    with (
        process(
            ["-m", "sceneseek", "serve", "--port", port, *arguments], port, env=environment(settings), **options
        ) as child,
        Client(port) as client,
    ):
        yield child, client


def names(images):
    return [image["name"] if isinstance(image, dict) else image.name for image in images]


def by_name(library, **filters):
    return {image.name: image for image in library.images(**filters)}


def counts(job):
    return job.indexed, job.skipped, job.failed


@contextlib.contextmanager
def dask_cluster(count, **options):
    """A scheduler's address, and the processes of its workers and then of itself."""
    port, loopback = free_port(), ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    address = f"tcp://127.0.0.1:{port}"
    with contextlib.ExitStack() as stack:
        scheduler = stack.enter_context(
            process(["-m", "dask", "scheduler", "--port", port, *loopback], port, **options)
        )
        worker = ["-m", "dask", "worker", address, "--nthreads", 1, "--no-nanny", *loopback]
        yield address, [stack.enter_context(process(worker, None, **options)) for _ in range(count)] + [scheduler]
