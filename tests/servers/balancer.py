#!/usr/bin/env python3
"""Spreads TCP connections over ports of loopback, as a Service does over its endpoints. Usage: balancer.py FILE

FILE lists the ports, and is read for each connection. Like a Service, it does not try a second one.
"""

import itertools
import select
import socket
import socketserver
import sys
from pathlib import Path

TURNS = itertools.count()


class Relay(socketserver.BaseRequestHandler):
    def handle(self) -> None:
        ports = Path(sys.argv[1]).read_text().split()
        with socket.create_connection(("127.0.0.1", int(ports[next(TURNS) % len(ports)]))) as backend:
            peers = {self.request: backend, backend: self.request}
            while True:
                for sender in select.select(list(peers), [], [])[0]:
                    if not (data := sender.recv(65536)):
                        return
                    peers[sender].sendall(data)


with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as server:
    print(server.server_address[1], flush=True)
    server.serve_forever()
