"""The server's settings. Paths on its machine can be set only here, never in a request."""

import ipaddress
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from cutis.analysis.options import Options
from cutis.cleft.scale import read_scale
from cutis.errors import UsageError

TOKEN = re.compile(r"[!-~]{16,}")  # Nothing slows down guessing, so it must be long.
DEFAULT_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class Settings:
    host: str = "127.0.0.1"
    port: int = 8000
    token: str | None = field(default=None, repr=False)
    allow_origins: tuple[str, ...] = ()
    allow_hosts: tuple[str, ...] = ()
    tls_cert: Path | None = None
    tls_key: Path | None = None
    max_upload_mb: int = 50
    workers: int = 2
    queue: int = 8  # Requests that may wait for a worker.
    options: Options = field(default_factory=Options)  # The detector, model, device and cohort.
    scale: Path | None = None  # A cleft team's rating scale.

    def __post_init__(self) -> None:
        if self.token is None and not self.local:
            raise UsageError(
                f"other machines could reach {self.host or 'every address'}, so it needs a token: "
                "set CUTIS_TOKEN, or give --token"
            )
        if self.token is not None and not TOKEN.fullmatch(self.token):
            raise UsageError("a token is 16 or more letters, digits or signs of ASCII, with no space")
        if self.scale is not None:
            read_scale(self.scale)  # A wrong file stops the server, and not each request.
        if self.tls_key is not None and self.tls_cert is None:
            raise UsageError("--tls-key belongs to a certificate: give --tls-cert too")
        object.__setattr__(self, "allow_origins", tuple(map(as_origin, self.allow_origins)))
        for name in self.allow_hosts:
            if not re.fullmatch(r"[\w.-]+", name, re.ASCII):
                raise UsageError(f"--allow-host takes a bare name, such as cutis.lab.example, not {name!r}")

    @property
    def local(self) -> bool:
        """Whether only this machine can connect."""
        return is_loopback(self.host)

    @property
    def max_upload_bytes(self) -> int:
        return self.max_upload_mb * 10**6


def as_address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


def is_loopback(name: str) -> bool:
    address = as_address(name)
    return name.lower() == "localhost" if address is None else address.is_loopback


def as_origin(url: str) -> str:
    """`url` as a browser spells it in the Origin header."""
    advice = UsageError(f"--allow-origin names one site, such as http://localhost:3000, not {url!r}")
    try:
        parts = urlsplit(url.strip())
        port, name = parts.port, (parts.hostname or "").encode("idna").decode()
    except ValueError:
        raise advice from None
    if not parts.scheme or not re.fullmatch(r"[\w.:-]+", name) or parts.path not in ("", "/"):
        raise advice
    name = f"[{name}]" if ":" in name else name
    return f"{parts.scheme}://{name}" + (
        "" if port in (None, DEFAULT_PORTS.get(parts.scheme)) else f":{port}"
    )
