import asyncio
import socket
import threading
import time

import httpx
import pytest
import uvicorn

from cutis.photo.encode import png_bytes
from cutis.web.app import create_app
from cutis.web.settings import Settings


@pytest.fixture(scope="session")
def face(portrait):
    return png_bytes(portrait)


@pytest.fixture(scope="session")
def wait_for():
    def wait_for(condition, seconds=90):
        deadline = time.monotonic() + seconds
        while not (found := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        return found

    return wait_for


@pytest.fixture(scope="session")
def app():
    return create_app(
        Settings(max_upload_mb=4, workers=1, queue=2, allow_origins=("http://localhost:3000/",))
    )


@pytest.fixture(scope="session")
def url(app):
    """The address of `app`, served from a thread so that tests can look inside it."""
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread.start()
        yield address
        server.should_exit = True
        thread.join()


@pytest.fixture(scope="session")
def client(url):
    with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
        yield client


@pytest.fixture
def ask():
    """Sends one request straight to an app object, with no socket."""

    async def ask(app, method, path, **request):
        async with httpx.AsyncClient(
            transport=httpx.ASGITransport(app), base_url="http://localhost"
        ) as client:
            return await client.request(method, path, **request)

    return lambda *call, **request: asyncio.run(ask(*call, **request))


@pytest.fixture(scope="session")
def trial_of_values():
    """Eight people on two days. Lightness moves by about 0.3 between days, and acne by about 30."""
    rows = [
        f"s{person},{day},{measure},{level + person + step * (day > 0) * (-1) ** person}"
        for person in range(8)
        for day in (0, 28)
        for measure, level, step in (("lightness", 60, 0.3), ("acne_count", 50, 30))
    ]
    return "\n".join(["subject,day,measure,value", *rows]).encode()
