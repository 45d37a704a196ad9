#!/usr/bin/env python3
"""Serves a folder over HTTP on loopback. Usage: files.py FOLDER [USER:PASSWORD]

Each request's path is printed, with "login" after it if it came with one. While the folder has a file named
"down", every answer is 503.
"""

import base64
import sys
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self) -> None:
        login = self.headers["Authorization"]
        print(self.path + (" login" if login else ""), flush=True)
        if Path(sys.argv[1], "down").exists():
            self.send_error(503)
        elif len(sys.argv) > 2 and login != "Basic " + base64.b64encode(sys.argv[2].encode()).decode():
            self.send_error(401)
        else:
            super().do_GET()


server = HTTPServer(("127.0.0.1", 0), partial(Handler, directory=sys.argv[1]))
print(server.server_port, flush=True)
server.serve_forever()
