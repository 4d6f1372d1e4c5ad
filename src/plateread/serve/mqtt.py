"""Events as MQTT messages, with Home Assistant's device discovery."""

import json
import socket
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode

from plateread.errors import SettingsError
from plateread.serve.config import CameraConfig, MqttConfig
from plateread.serve.delivery import DeliveryError, Target
from plateread.serve.events import SiteEvent
from plateread.serve.status import ComponentStatus

_KEEPALIVE_SECONDS = 10
_MAX_RECONNECT_SECONDS = 5
_FLUSH_TIMEOUT_SECONDS = 1.0


def build_discovery(config: MqttConfig, cameras: Sequence[CameraConfig]) -> tuple[str, dict[str, Any]]:
    """Build the discovery topic and payload: one device, with three entities for each camera."""
    device_id = _encode_identifier(config.topic)
    components = {}
    for camera in cameras:
        event_topic = f"{config.topic}/{camera.slug}/event"
        entities: dict[str, dict[str, Any]] = {
            "vehicle": {"platform": "event", "state_topic": event_topic, "event_types": ["arrived", "departed"]},
            "plate": {"platform": "sensor", "state_topic": event_topic, "value_template": "{{ value_json.text }}"},
            "connection": {
                "platform": "binary_sensor",
                "state_topic": f"{config.topic}/{camera.slug}/connected",
                "device_class": "connectivity",
                "entity_category": "diagnostic",
            },
        }
        for suffix, entity in entities.items():
            key = f"{_encode_identifier(camera.slug)}_{suffix}"
            components[key] = {**entity, "name": f"{camera.name} {suffix}", "unique_id": f"{device_id}_{key}"}
    return f"{config.discovery_prefix}/device/{device_id}/config", {
        "device": {"identifiers": [device_id], "name": config.topic},
        "origin": {"name": "plateread", "sw_version": version("plateread")},
        "availability_topic": f"{config.topic}/status",
        "components": components,
    }


def _encode_identifier(text: str) -> str:
    """Home Assistant allows only ASCII letters, digits, '_' and '-' in identifiers."""
    return "".join(char if char.isascii() and (char.isalnum() or char in "_-") else f"-{ord(char):x}" for char in text)


class MqttPublisher(Target):
    """Publishes events and camera states. It connects in the background, and reconnects by itself.

    Events use QoS 0 and are not retained: otherwise the client or the broker would deliver them late after
    an outage, and open a gate for a vehicle that has left.

    Parameters
    ----------
    config : MqttConfig
    cameras : sequence of CameraConfig
    """

    def __init__(self, config: MqttConfig, cameras: Sequence[CameraConfig]) -> None:
        self.status = ComponentStatus(f"mqtt ({config.host})")
        self._config, self._cameras = config, cameras
        self._camera_topics = {camera.name: f"{config.topic}/{camera.slug}" for camera in cameras}
        self._camera_states = dict.fromkeys(self._camera_topics, False)
        self._status_topic = f"{config.topic}/status"
        self._client = client = Client(CallbackAPIVersion.VERSION2)
        if config.username is not None:
            client.username_pw_set(config.username, config.password)
        if uses_tls := config.tls or config.ca_file is not None:
            try:
                client.tls_set(str(config.ca_file) if config.ca_file else None)
            except OSError as error:
                raise SettingsError(f"mqtt.ca_file: cannot load {config.ca_file}: {error.strerror}") from error
        client.will_set(self._status_topic, "offline", retain=True)
        client.reconnect_delay_set(1, _MAX_RECONNECT_SECONDS)
        client.on_socket_open, client.on_message = self._configure_socket, self._handle_birth_message
        client.on_connect, client.on_disconnect = self._handle_connect, self._handle_disconnect
        client.on_connect_fail = lambda *_: self.status.update(False, "cannot connect")
        client.connect_async(config.host, config.port or (8883 if uses_tls else 1883), _KEEPALIVE_SECONDS)
        client.loop_start()

    def send_event(self, event: SiteEvent) -> None:
        topic, payload = f"{self._camera_topics[event.camera]}/event", event.to_dict() | {"event_type": event.kind}
        if not self._client.is_connected():
            raise DeliveryError(self.status.detail if not self.status.is_ok else "disconnected")
        if self._client.publish(topic, json.dumps(payload)).rc != MQTTErrorCode.MQTT_ERR_SUCCESS:
            raise DeliveryError("disconnected")
        self.status.update(True, "connected")

    def publish_camera_state(self, camera: str, is_connected: bool) -> None:
        """Publish whether the camera named `camera` is delivering frames, now and after each reconnection."""
        self._camera_states[camera] = is_connected
        self._client.publish(f"{self._camera_topics[camera]}/connected", "ON" if is_connected else "OFF", retain=True)

    def close(self) -> None:
        self._client.on_disconnect = None
        message = self._client.publish(self._status_topic, "offline", retain=True)
        if message.rc == MQTTErrorCode.MQTT_ERR_SUCCESS:
            message.wait_for_publish(_FLUSH_TIMEOUT_SECONDS)
        self._client.disconnect()
        self._client.loop_stop()

    @staticmethod
    def _configure_socket(_client: Client, _userdata: Any, connection: Any) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if hasattr(socket, "TCP_USER_TIMEOUT"):
            # Without it, the kernel retransmits an event for minutes after a network outage.
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 3000)

    def _handle_connect(self, client: Client, _userdata: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        if reason.is_failure:
            self.status.update(False, f"the broker refused the connection: {reason}")
            return
        if self._config.discovery:
            client.subscribe(f"{self._config.discovery_prefix}/status")
        self._publish_state()
        self.status.update(True, "connected")

    def _handle_disconnect(self, *_: Any) -> None:
        if self.status.is_ok:
            self.status.update(False, "disconnected")

    def _handle_birth_message(self, _client: Client, _userdata: Any, message: MQTTMessage) -> None:
        if message.payload == b"online":
            self._publish_state()

    def _publish_state(self) -> None:
        if self._config.discovery:
            topic, payload = build_discovery(self._config, self._cameras)
            self._client.publish(topic, json.dumps(payload) if self._cameras else "", retain=True)
        self._client.publish(self._status_topic, "online", retain=True)
        for camera in self._camera_topics:
            self.publish_camera_state(camera, self._camera_states[camera])
