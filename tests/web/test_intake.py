import socket
import threading
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from http.client import HTTPResponse
from urllib.parse import urlsplit

import pytest

from cutis.errors import PhotoError
from cutis.web import intake
from cutis.web.routes import analyze

FORM = "multipart/form-data; boundary=b"
PART = b'--b\r\nContent-Disposition: form-data; name="photo"; filename="a.png"\r\n\r\n'


@contextmanager
def begun(url, length):
    """A connection on which a request's headers have been sent, and no more."""
    with socket.create_connection(("127.0.0.1", urlsplit(url).port), 60) as connection:
        head = f"POST /api/analyze HTTP/1.1\r\nHost: localhost\r\nContent-Type: {FORM}\r\n{length}\r\n\r\n"
        connection.sendall(head.encode())
        yield connection


def status_on(connection):
    with HTTPResponse(connection) as response:
        response.begin()
        return response.status, response.read()


def test_a_declared_size_over_the_limit_is_refused_unread(url):
    with begun(url, "Content-Length: 4000001") as connection:
        status, body = status_on(connection)
    assert (status, b"over 4 MB" in body) == (413, True)


def test_a_chunked_upload_is_refused_when_it_passes_the_limit(url):
    with begun(url, "Transfer-Encoding: chunked") as connection:
        for chunk in [PART, *[bytes(100_000)] * 41]:  # And no last chunk.
            connection.sendall(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        assert status_on(connection)[0] == 413


def test_a_client_that_sends_everything_first_still_reads_the_413(url):
    request = urllib.request.Request(f"{url}/api/analyze", bytes(7_000_000), {"Content-Type": FORM})
    with pytest.raises(urllib.error.HTTPError, match="413") as refused:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
    refused.value.close()


def test_a_stalled_or_dropped_upload_gives_its_place_back(url, client, monkeypatch):
    monkeypatch.setattr(intake, "PATIENCE_S", 0.05)
    for _ in range(4):
        with begun(url, "Content-Length: 999") as connection:
            connection.sendall(PART)
        with begun(url, "Content-Length: 999") as connection:
            assert status_on(connection)[0] == 408
    monkeypatch.undo()
    assert client.post("/api/analyze", files={"photo": b"1"}).status_code == 422


def test_a_full_queue_is_a_503_and_the_server_still_answers(client, monkeypatch):
    go_on = threading.Event()

    def held_up(*_):
        assert go_on.wait(60)
        raise PhotoError("no_face", "none")

    monkeypatch.setattr(analyze, "open_face", held_up)
    with ThreadPoolExecutor(5) as pool:
        answers = as_completed(
            pool.submit(client.post, "/api/analyze", files={"photo": b"1"}) for _ in range(5)
        )
        try:
            turned_away = [next(answers).result() for _ in range(2)]
            assert client.get("/api/health").status_code == 200
        finally:
            go_on.set()
        assert [(each.status_code, each.headers["retry-after"]) for each in turned_away] == [(503, "2")] * 2
        assert [each.result().status_code for each in answers] == [422] * 3  # One worker, and two that wait.
