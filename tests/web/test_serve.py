import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import httpx
import pytest

from cutis.errors import UsageError
from cutis.web.app import serve
from cutis.web.settings import Settings


@contextmanager
def served(folder):
    """The command's process and a client, with `folder` for its temporary files."""
    origin = "http://localhost:3000"
    command = [sys.executable, "-m", "cutis", "serve", "--port", "0", "--allow-origin", origin]
    environment = os.environ | {"TMPDIR": str(folder), "CUTIS_TOKEN": "correct-horse-battery"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=environment) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline().decode())[0]
            signed = {"Authorization": "Bearer correct-horse-battery", "Origin": origin}
            with httpx.Client(base_url=url, headers=signed, timeout=60, trust_env=False) as client:
                yield server, client
        finally:
            server.kill()


@pytest.mark.skipif(sys.platform == "win32", reason="one process cannot be sent Ctrl+C")
def test_the_command_logs_no_upload_and_leaves_no_file(tmp_path):
    with served(tmp_path) as (server, client):
        assert client.get("/api/health", headers={"Authorization": ""}).status_code == 401
        photo = {"photo": ("patient.png", bytes(2_000_000))}
        assert client.post("/api/analyze", files=photo).status_code == 422
        form = {"Content-Type": "multipart/form-data; boundary=b"}
        assert client.post("/api/analyze", content=b"patient", headers=form).status_code == 400
        assert not list(tmp_path.iterdir())
        key = client.post("/app/studies").json()["id"]
        client.post(f"/app/studies/{key}/photos", files=photo, data={"name": "patient.png"})
        assert list(tmp_path.rglob("0"))
        server.send_signal(signal.SIGINT)
        printed, logged = server.communicate(timeout=60)
    assert (printed, logged.decode().splitlines()[1:]) == (b"", [])  # The first line says how to sign in.
    assert not list(tmp_path.iterdir())


def test_a_server_that_is_killed_during_a_study_leaves_no_process_and_no_file(tmp_path, face, wait_for):
    names = [f"{number}.png" for number in range(60)]
    manifest = "\n".join(["subject,day,photo", *(f"s{at // 2},{at % 2 * 28},{at}.png" for at in range(60))])
    with served(tmp_path) as (server, client):
        study = "/app/studies/" + client.post("/app/studies").json()["id"]
        for name in names:  # Each differs, so that each is measured.
            client.post(f"{study}/photos", files={"photo": face + name.encode()}, data={"name": name})
        client.post(f"{study}/run", files={"manifest": manifest.encode()}, data={"measures": "lightness"})
        wait_for(lambda: client.get(study).json().get("done"))
        server.kill()
        # The study's process and its workers share the server's standard error, which ends with the last.
        _, logged = server.communicate(timeout=60)
    assert logged.decode().splitlines()[1:] == []
    wait_for(lambda: not list(tmp_path.iterdir()))


def test_a_port_in_use_is_one_line_of_advice():
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(UsageError, match=r"already in use.*--port"),
    ):
        serve(Settings(port=taken.getsockname()[1]))


def test_a_wrong_certificate_is_one_line_of_advice(tmp_path):
    (tmp_path / "cert.pem").write_text("not one")
    with pytest.raises(UsageError, match="PEM certificate"):
        serve(Settings(port=0, tls_cert=tmp_path / "cert.pem"))


def test_a_wrong_rating_scale_stops_the_server_from_starting(tmp_path):
    (tmp_path / "agreement.csv").write_text("figure,value")
    with pytest.raises(UsageError, match="not a rating scale"):
        Settings(scale=tmp_path / "agreement.csv")
