"""What the endpoints of one server share: its workers, its studies and the photos held for sliders."""

import asyncio
import operator
import secrets
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, TypeVar

from fastapi import Depends, Request

from cutis.analysis.result import refusal
from cutis.batch.pool import attempt
from cutis.errors import PhotoError
from cutis.simulation.display import Preview
from cutis.web.forms import Upload
from cutis.web.replies import Rejection, gone
from cutis.web.settings import Settings
from cutis.web.studies.store import StudyStore

MOST_HELD = 4
IDLE_S = 300.0
Result = TypeVar("Result")


class HeldPhotos:
    """Keeps the photos that sliders are editing in memory for a short time.

    Only the event loop uses this, so it needs no lock. A page resends its photo if that was dropped.
    """

    def __init__(self) -> None:
        self._held: dict[str, tuple[Preview, asyncio.TimerHandle]] = {}

    def add(self, preview: Preview) -> str:
        if len(self._held) >= MOST_HELD:
            self.drop(next(iter(self._held)))
        key = secrets.token_urlsafe()
        self._keep(key, preview)
        return key

    def use(self, key: str) -> Preview:
        if (preview := self.drop(key)) is None:
            raise gone("photo")
        self._keep(key, preview)
        return preview

    def drop(self, key: str) -> Preview | None:
        if key not in self._held:
            return None
        preview, timer = self._held.pop(key)
        timer.cancel()
        return preview

    def _keep(self, key: str, preview: Preview) -> None:
        self._held[key] = preview, asyncio.get_running_loop().call_later(IDLE_S, self.drop, key)


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.held = HeldPhotos()
        self.studies = StudyStore()
        # Threads, so that all workers share one copy of each model. `Intake` bounds how many jobs wait here.
        self._workers = ThreadPoolExecutor(settings.workers, "cutis-worker")

    async def run(self, job: Callable[[], Result], photo: Upload | None = None) -> Result:
        """Runs `job` on a worker thread. If it refuses `photo`, the response names the file and its field."""
        outcome = await asyncio.wrap_future(self._workers.submit(_outcome, job))
        if isinstance(outcome, PhotoError):
            name, field = (photo.name, photo.part) if photo else (None, None)
            body = refusal(name, outcome) | {"field": field}
            raise Rejection(500 if outcome.code == "failed" else 422, outcome.code, outcome.reason, body=body)
        return outcome

    def close(self) -> None:
        self.studies.close()
        self._workers.shutdown(cancel_futures=True)


def _outcome(job: Callable[[], Result]) -> Result | PhotoError:
    outcome = attempt(operator.call, job)
    # The error is rebuilt without its traceback, which would keep the photo's pixels in memory.
    return PhotoError(outcome.code, outcome.reason) if isinstance(outcome, PhotoError) else outcome


async def _service(request: Request) -> Service:
    return request.app.state.service


Serving = Annotated[Service, Depends(_service)]
