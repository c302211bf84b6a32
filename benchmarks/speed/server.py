"""A server to time and to load."""

import re
import subprocess
import sys
from contextlib import contextmanager

import httpx


@contextmanager
def serving(*options):
    """A client of `cutis serve` on a free port of 127.0.0.1, and the server's process id."""
    command = [sys.executable, "-m", "cutis", "serve", "--port", "0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://\S+", server.stdout.readline())[0]
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
                yield client, server.pid
        finally:
            server.terminate()
