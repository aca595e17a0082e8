import subprocess
import sys

from tests.pictures import jpeg


def test_schemathesis_finds_no_server_error(serve, tmp_path):
    client = serve()
    client.upload({f"{n}.jpg": jpeg(n) for n in range(3)})
    options = [
        "--checks",
        "not_a_server_error",
        "--max-examples",
        "12",
        "--seed",
        "1",
        "--phases",
        "examples,fuzzing",
        "--generation-database",
        "none",
    ]
    run = subprocess.run(
        [sys.executable, "-m", "schemathesis.cli", "run", f"{client.base_url}/openapi.json", *options],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        encoding="utf-8",
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert "generated" in run.stdout
