import os
import re
import signal
import socket
import subprocess
import sys

import httpx
import pytest

from cutis.errors import UsageError
from cutis.web.app import serve
from cutis.web.settings import Settings


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_the_command_logs_no_upload_and_leaves_no_file(tmp_path, wait_for, stop):
    command = [
        sys.executable,
        "-m",
        "cutis",
        "serve",
        "--port",
        "0",
        "--allow-origin",
        "http://localhost:3000",
    ]
    environment = os.environ | {"TMPDIR": str(tmp_path), "CUTIS_TOKEN": "correct-horse-battery"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=environment) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline().decode())[0]
            signed = {"Authorization": "Bearer correct-horse-battery", "Origin": "http://localhost:3000"}
            with httpx.Client(base_url=url, headers=signed, timeout=60, trust_env=False) as client:
                assert client.get("/api/health", headers={"Authorization": ""}).status_code == 401
                photo = {"photo": ("patient.png", bytes(2_000_000))}
                assert client.post("/api/analyze", files=photo).status_code == 422
                form = {"Content-Type": "multipart/form-data; boundary=b"}
                assert client.post("/api/analyze", content=b"patient", headers=form).status_code == 400
                assert not list(tmp_path.iterdir())
                key = client.post("/app/studies").json()["id"]
                client.post(f"/app/studies/{key}/photos", files=photo, data={"name": "patient.png"})
                assert list(tmp_path.rglob("0"))
        finally:
            server.send_signal(stop)
        printed, logged = server.communicate(timeout=60)
    assert (printed, logged.decode().splitlines()[1:]) == (b"", [])  # The first line says how to sign in.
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
