"""The Prometheus metrics. No label holds a plate or a name from the watch list."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class Metrics:
    """One site's metrics, in a registry of their own."""

    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter("plateread_requests", "HTTP responses", ["status"], registry=registry)
        self.pending_requests = Gauge("plateread_pending_requests", "Uploads queued or being read", registry=registry)
        self.read_seconds = Histogram("plateread_read_seconds", "Time to decode and read an upload", registry=registry)
        self.events = Counter("plateread_events", "Camera events", ["camera", "kind"], registry=registry)
        self.deliveries = Counter("plateread_deliveries", "Event deliveries", ["target", "outcome"], registry=registry)
        self.component_up = Gauge("plateread_component_up", "1 if it has no error", ["component"], registry=registry)


class MetricsMiddleware:
    """Counts responses by status code."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_and_count(message: Message) -> None:
            if message["type"] == "http.response.start":
                self._metrics.requests.labels(message["status"]).inc()
            await send(message)

        await self._app(scope, receive, send_and_count)
