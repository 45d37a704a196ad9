"""Conversion webhooks on loopback: faithful, lossy or absent."""

import base64
import json
import socket
import ssl
import threading
from collections.abc import Callable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from control_plane import Json
from crd_model import STASH, Dialect
from field_model import Values

# What a lossy webhook makes of a value. None drops it.
DAMAGE: dict[str, Callable[[Any], Any]] = {
    "drops": lambda value: None,
    "drops-empty": lambda value: value or None,
    "zeroes": lambda value: type(value)(),
    "truncates": lambda value: value[:1] if isinstance(value, (str, list)) else value,
}
OUTAGES = ("hangs-up", "unavailable", "refuses")
CLOSED_PORT = "closed-port"


@dataclass(frozen=True)
class Fault:
    damage: str
    field_id: str
    version: str
    on_the_way_in: bool

    def spoil(self, values: Values, source: str, target: str) -> None:
        if self.field_id in values and self.version == (target if self.on_the_way_in else source):
            values[self.field_id] = DAMAGE[self.damage](values[self.field_id])
            if values[self.field_id] is None:
                del values[self.field_id]


@dataclass
class Webhook:
    dialects: dict[str, Dialect]
    fault: Fault | None = None
    outage: str | None = None

    def convert(self, item: Json, api_version: str) -> Json:
        source, target = item["apiVersion"].split("/")[1], api_version.split("/")[1]
        if source == target:
            return item
        # A server-side apply also converts parts of an object, which may lack its metadata.
        metadata = dict(item.get("metadata") or {})
        values = self.dialects[source].decode(item | {"metadata": metadata})
        if self.fault:
            self.fault.spoil(values, source, target)
        body = self.dialects[target].encode(values)
        annotations = metadata.pop("annotations", None) or {}
        notes = {key: text for key, text in annotations.items() if not key.startswith(STASH)}
        notes |= body["metadata"].get("annotations", {})
        if notes:
            metadata["annotations"] = notes
        sections = {name: body.get(name, {}) for name in ("spec", "status") if name in item or name in body}
        return {"apiVersion": api_version, "kind": item["kind"], "metadata": metadata, **sections}

    def answer(self, request: Json) -> Json:
        if self.outage:
            return {"result": {"status": "Failure", "message": "not ready to convert"}}
        objects = [self.convert(item, request["desiredAPIVersion"]) for item in request["objects"]]
        return {"result": {"status": "Success"}, "convertedObjects": objects}


class WebhookServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, credentials: Path) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.ca_bundle = base64.b64encode((credentials / "ca.crt").read_bytes()).decode()
        self.webhooks: dict[str, Webhook] = {}
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(credentials / "server.crt", credentials / "server.key")
        # The handshake is left to each connection's thread, so that a client killed in it stalls no other.
        self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.closed_port = socket.socket()  # Bound so that nobody else gets it, but never listening.
        self.closed_port.bind(("127.0.0.1", 0))
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def publish(self, path: str, webhook: Webhook) -> str:
        self.webhooks[path] = webhook
        port = self.closed_port.getsockname()[1] if webhook.outage == CLOSED_PORT else self.server_port
        return f"https://127.0.0.1:{port}{path}"


class Handler(BaseHTTPRequestHandler):
    server: WebhookServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def handle(self) -> None:
        try:
            super().handle()
        except OSError:  # The client was killed, or gave up.
            pass

    def do_POST(self) -> None:
        length = int(self.headers["Content-Length"])
        text = self.rfile.read(length)
        webhook = self.server.webhooks[self.path.partition("?")[0]]
        if webhook.outage == "hangs-up" or len(text) < length:
            self.close_connection = True
            return
        review = json.loads(text)
        request = review.pop("request")
        review["response"] = {"uid": request["uid"], **webhook.answer(request)}
        unavailable = webhook.outage == "unavailable"
        body = b"" if unavailable else json.dumps(review).encode()
        self.send_response(503 if unavailable else 200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass
