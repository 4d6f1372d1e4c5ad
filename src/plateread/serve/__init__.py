"""The HTTP server and its cameras, event log, webhooks and MQTT client. Its modules need the `serve` extra."""
