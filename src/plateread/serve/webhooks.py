"""Events as HTTP requests."""

import httpx

from plateread.serve.config import WebhookConfig
from plateread.serve.delivery import DeliveryError, Target
from plateread.serve.events import SiteEvent
from plateread.serve.status import ComponentStatus

_CONNECT_TIMEOUT_SECONDS = 1.0
_RETRYABLE_STATUSES = (408, 429)


class Webhook(Target):
    """Calls one URL. It follows no redirect, and uses no proxy from the environment.

    Parameters
    ----------
    config : WebhookConfig
    number : int
        Its position in the site file, from 1. Messages use this and the host, since a path may be a secret.
    """

    def __init__(self, config: WebhookConfig, number: int) -> None:
        self.status = ComponentStatus(f"webhook {number} ({config.url.host})", "not called yet", is_ok=True)
        self._config = config
        # An explicit transport disables the environment's proxies, and keeps its certificate settings.
        self._client = httpx.Client(headers=config.headers, transport=httpx.HTTPTransport())

    def accepts_event(self, event: SiteEvent) -> bool:
        trigger, cameras = self._config.trigger, self._config.cameras
        if cameras is not None and event.camera not in cameras:
            return False
        return trigger == "all" or (event.kind == "arrived" and (trigger == "arrived" or event.match is not None))

    def send_event(self, event: SiteEvent) -> None:
        remaining_seconds = max(event.remaining_seconds, 1e-3)
        try:
            with self._client.stream(
                self._config.method,
                str(self._config.url),
                json=event.to_dict() if self._config.method == "POST" else None,
                headers={"Idempotency-Key": event.id},
                # The response gets all the remaining time: repeating a request that arrived could toggle a relay.
                timeout=httpx.Timeout(remaining_seconds, connect=min(remaining_seconds, _CONNECT_TIMEOUT_SECONDS)),
            ) as response:
                code = response.status_code
        except httpx.HTTPError as error:
            raise DeliveryError(f"the request failed ({type(error).__name__})") from None
        if not response.is_success:
            raise DeliveryError(f"HTTP status {code}", response.is_server_error or code in _RETRYABLE_STATUSES)
        self.status.update(True, "delivered")

    def close(self) -> None:
        self._client.close()
