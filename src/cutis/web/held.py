"""Keeps the photos that sliders are editing in memory, for a short time."""

import asyncio
import secrets

from cutis.simulation.display import Preview
from cutis.web.replies import gone

MOST_HELD = 4
IDLE_S = 300.0


class HeldPhotos:
    """Only the event loop uses this, so it needs no lock. A page resends its photo if that was dropped."""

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
