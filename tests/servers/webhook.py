#!/usr/bin/env python3
"""TLS webhooks on loopback. Usage: webhook.py CERTIFICATE KEY PORT

/convert   converts between v1, which has spec.color, and v2, which has spec.colour. It refuses "plaid".
/gardener  refuses to delete what lacks Gardener's confirmation.
"""

import json
import ssl
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Object = dict[str, Any]


def converted(item: Object, api_version: str) -> Object:
    old, new = ("color", "colour") if api_version.endswith("/v2") else ("colour", "color")
    spec = {new if key == old else key: value for key, value in item.get("spec", {}).items()}
    return {**item, "apiVersion": api_version, "spec": spec}


def respond(path: str, request: Object) -> Object:
    if path.startswith("/convert"):
        if any(item.get("spec", {}).get("color") == "plaid" for item in request["objects"]):
            return {"result": {"status": "Failure", "message": "plaid is no colour"}}
        objects = [converted(item, request["desiredAPIVersion"]) for item in request["objects"]]
        return {"result": {"status": "Success"}, "convertedObjects": objects}
    annotations = request["oldObject"]["metadata"].get("annotations", {})
    return {"allowed": annotations.get("confirmation.gardener.cloud/deletion") == "true"}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        review["response"] = {"uid": request["uid"], **respond(self.path, request)}
        body = json.dumps(review).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128


def main() -> None:
    certificate, key, port = sys.argv[1:]
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    server = Server(("127.0.0.1", int(port)), Handler)
    server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    print(server.server_port, flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
