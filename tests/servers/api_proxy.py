#!/usr/bin/env python3
"""A TLS reverse proxy on loopback in front of a control plane, which can inject faults.

Usage: api_proxy.py CONTROL_PLANE_FOLDER RULES_FILE CERTIFICATE KEY 127.0.0.1|::1 PATH_PREFIX

RULES_FILE is read for each request, and holds a JSON list of {"match", "fault", "times", "chance"}. The first
rule whose regular expression matches "METHOD PATH" fires, if it has turns left and its chance comes up.
A fault is an HTTP status, "cut" (pass the request on, then hang up halfway through the reply), "stall",
"429-long" (a 429 that asks for a minute's pause), or
"gate" (pass the request on once RULES_FILE has changed).
Each request is printed as "SECONDS IN_FLIGHT FAULT METHOD PATH", and so is a compressed reply, with "gzip" as its method.
"""

import json
import random
import re
import socket
import ssl
import sys
import threading
import time
from collections import Counter
from http.client import HTTPException, HTTPResponse, HTTPSConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

STALL_SECONDS = 600


class Proxy(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, plane: Path, rules: Path, host: str, prefix: str) -> None:
        self.address_family = socket.AF_INET6 if host == "::1" else socket.AF_INET
        super().__init__(("::1" if host == "::1" else "127.0.0.1", 0), Handler)
        self.upstream_port = int((plane / "ports").read_text().split()[0])
        self.upstream_tls = ssl.create_default_context(cafile=plane / "ca.crt")
        self.upstream_tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
        self.rules = rules
        self.prefix = prefix
        self.lock = threading.Lock()
        self.fired: Counter[str] = Counter()
        self.dice: dict[str, random.Random] = {}
        self.in_flight = 0

    def fault_for(self, request: str) -> str:
        for rule in json.loads(self.rules.read_text()):
            key = json.dumps(rule)
            if not re.search(rule.get("match", ""), request) or self.fired[key] >= rule.get("times", sys.maxsize):
                continue
            if self.dice.setdefault(key, random.Random(key)).random() < rule.get("chance", 1):
                self.fired[key] += 1
                return str(rule["fault"])
        return "-"

    def handle_error(self, request: Any, client_address: Any) -> None:
        pass  # Clients hang up all the time in these tests.


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Proxy
    upstream: HTTPSConnection | None = None

    def serve(self) -> None:
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        if len(body) < length:
            # The client was killed. The server would wait a minute for the rest, and keep the CRD's old schema as long.
            self.close_connection = True
            return
        request = f"{self.command} {self.path}"
        rules = self.server.rules.read_text()
        with self.server.lock:
            fault = self.server.fault_for(request)
            self.server.in_flight += 1
            print(f"{time.monotonic():.3f} {self.server.in_flight} {fault} {request}", flush=True)
        while fault == "gate" and self.server.rules.read_text() == rules:
            time.sleep(0.01)
        try:
            reply = self.reply_to(body, fault)
        finally:
            with self.server.lock:
                self.server.in_flight -= 1
        if reply is not None:
            self.relay(reply, fault == "cut")

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def reply_to(self, body: bytes, fault: str) -> HTTPResponse | None:
        if not self.path.startswith(self.server.prefix + "/"):
            self.refuse(404)
        elif fault == "stall":
            time.sleep(STALL_SECONDS)
        elif fault == "429-long":
            self.refuse(429, 60)
        elif fault.isdigit():
            self.refuse(int(fault))
        else:
            try:
                return self.forward(body)
            except (OSError, HTTPException):
                self.upstream = None
                self.refuse(502)
        return None

    def forward(self, body: bytes) -> HTTPResponse:
        if self.upstream is None:
            self.upstream = HTTPSConnection("127.0.0.1", self.server.upstream_port, context=self.server.upstream_tls)
        self.upstream.request(self.command, self.path.removeprefix(self.server.prefix), body, dict(self.headers))
        return self.upstream.getresponse()

    def refuse(self, status: int, pause: int = 2) -> None:
        self.send_response(status)
        if status == 429:
            self.send_header("Retry-After", str(pause))
        if status == 302:
            self.send_header("Location", "/redirected")
        self.send_header("Content-Length", "0")
        self.end_headers()

    def relay(self, reply: HTTPResponse, cut: bool) -> None:
        if reply.getheader("Content-Encoding") == "gzip":
            with self.server.lock:
                print(f"{time.monotonic():.3f} 0 - gzip reply", flush=True)
        self.send_response(reply.status)
        for name in ("Content-Type", "Content-Encoding", "Retry-After"):
            if value := reply.getheader(name):
                self.send_header(name, value)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        while chunk := reply.read1(65536):
            if cut:
                self.wfile.write(b"%x\r\n%s" % (len(chunk), chunk[: len(chunk) // 2]))
                self.close_connection = True
                return
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        reply.close()
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, format: str, *args: Any) -> None:
        pass


def main() -> None:
    plane, rules, certificate, key, host, prefix = sys.argv[1:]
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    proxy = Proxy(Path(plane), Path(rules), host, prefix)
    proxy.socket = context.wrap_socket(proxy.socket, server_side=True, do_handshake_on_connect=False)
    print(proxy.server_port, flush=True)
    proxy.serve_forever()


if __name__ == "__main__":
    main()
