"""A client that gives up on its searches, as one that paints stroke by stroke does."""

import socket
import threading

from tests.marks import only_sqlite
from tests.pictures import jpeg
from tests.running import eventually

STROKES = 5
BODY = f"aspect=3:1&paint={'e' * 36}"
REQUEST = (
    "POST /search HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/x-www-form-urlencoded\r\n"
    f"Content-Length: {len(BODY)}\r\n\r\n{BODY}"
)


def dropped(client):
    lines = client.get("/metrics").text.splitlines()
    return sum(float(line.split()[-1]) for line in lines if "_count{" in line and 'status="499"' in line)


@only_sqlite
def test_a_waiting_search_is_dropped_once_its_client_has_gone(library, serve):
    library.index(files={"a.jpg": jpeg(1)})
    client, free = serve(library), threading.Event()
    before, pool = dropped(client), library._pools.quick
    for _ in range(pool.count):
        pool.submit(free.wait)
    try:
        for waiting in range(1, STROKES + 1):
            with socket.create_connection(("127.0.0.1", client.base_url.port)) as connection:
                connection.sendall(REQUEST.encode())
                eventually(lambda waiting=waiting: pool._work_queue.qsize() >= waiting)
        dropped(client)  # a round trip, by which the server has seen the last one close
    finally:
        free.set()
    eventually(lambda: dropped(client) == before + STROKES)
    assert len(client.search(paint="e" * 36, aspect="3:1")) == 1
