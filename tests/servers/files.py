#!/usr/bin/env python3
"""Serves a folder over HTTP on loopback. Usage: files.py FOLDER"""

import sys
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=sys.argv[1]))
print(server.server_port, flush=True)
server.serve_forever()
