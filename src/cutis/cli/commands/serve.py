import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cutis.cli import options as shared

if TYPE_CHECKING:
    from cutis.analysis.options import Options


def _access(metavar: str, help: str, **more: Any) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel="Who may use it", **more)


def _load(least: int, help: str) -> Any:
    return typer.Option(min=least, metavar="N", help=help, rich_help_panel="Load")


@shared.analysis_options(
    leave_out=[
        "measures",
        "regions",
        "closeup",
        "mm_per_px",
        "mirrored",
        "chart",
        "chart_edition",
        "parallel",
        "uv",
    ]
)
def command(
    options: "Options",
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 picks a free one.")] = 8000,
    allow_origin: Annotated[
        list[str] | None, _access("URL", "A site whose pages may call the API. Repeat it for more.")
    ] = None,
    host: Annotated[str, _access("ADDRESS", "Any but this machine's own needs a token.")] = "127.0.0.1",
    token: Annotated[
        str | None, _access("TEXT", "A secret of 16 characters or more.", envvar="CUTIS_TOKEN")
    ] = None,
    allow_host: Annotated[
        list[str] | None, _access("NAME", "Another name that the server is reached by.")
    ] = None,
    tls_cert: Annotated[Path | None, _access("FILE", "Serve HTTPS with this PEM certificate.")] = None,
    tls_key: Annotated[Path | None, _access("FILE", "The certificate's key.")] = None,
    max_upload_mb: Annotated[int, _load(1, "The largest request.")] = 50,
    workers: Annotated[int, _load(1, "Photos that are worked on at once.")] = 2,
    queue: Annotated[int, _load(0, "Requests that may wait; more get a 503.")] = 8,
    scale: shared.Scale = None,
) -> None:
    """Start the web app and the HTTP API on this machine."""
    from cutis.web.app import serve
    from cutis.web.settings import Settings

    settings = Settings(
        host=host,
        port=port,
        token=token,
        allow_origins=tuple(allow_origin or ()),
        allow_hosts=tuple(allow_host or ()),
        tls_cert=tls_cert,
        tls_key=tls_key,
        max_upload_mb=max_upload_mb,
        workers=workers,
        queue=queue,
        options=options,
        scale=scale,
    )

    def listening(url: str) -> None:
        if token is not None:
            print("In a browser, sign in with any name, and the token as the password.", file=sys.stderr)
        if not settings.local and tls_cert is None:
            print("Without --tls-cert, photos and the token cross the network unencrypted.", file=sys.stderr)
        print(f"cutis is at {url} (press Ctrl+C to stop)", flush=True)

    serve(settings, listening)
