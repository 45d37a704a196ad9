#!/usr/bin/env python3
"""An HTTP CONNECT proxy on loopback. Whatever host is asked for, it connects to that port of 127.0.0.1.

Usage: connect_proxy.py [USER:PASSWORD]

Prints its port once it listens, and then the HOST:PORT of each tunnel.
"""

import base64
import os
import select
import socket
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

LOGIN = sys.argv[1] if len(sys.argv) > 1 else ""


def relay(one: socket.socket, other: socket.socket) -> None:
    while True:
        for sender in select.select([one, other], [], [])[0]:
            data = sender.recv(65536)
            if not data:
                return
            (other if sender is one else one).sendall(data)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_CONNECT(self) -> None:
        expected = "Basic " + base64.b64encode(LOGIN.encode()).decode()
        if LOGIN and self.headers.get("Proxy-Authorization") != expected:
            self.send_response(407)
            self.send_header("Proxy-Authenticate", 'Basic realm="proxy"')
            self.send_header("Content-Length", "0")
            self.end_headers()
            return
        try:
            target = socket.create_connection(("127.0.0.1", int(self.path.rpartition(":")[2])))
        except OSError:
            self.send_error(502)
            return
        # One write, so that lines from different threads don't mix.
        os.write(sys.stdout.fileno(), f"{self.path}\n".encode())
        self.send_response(200)
        self.end_headers()
        self.close_connection = True
        with target:
            relay(self.connection, target)

    def log_message(self, format: str, *args: object) -> None:
        pass


def main() -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(server.server_port, flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
