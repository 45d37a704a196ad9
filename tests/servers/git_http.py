#!/usr/bin/env python3
"""Serves one repository as /repo.git on loopback, through the real `git http-backend`. /moved.git leads to it.

Usage: git_http.py REPOSITORY FOLDER PORT

Prints its port once it listens. Files in FOLDER steer it, and are read again for each request:
  server.crt, server.key   with these it speaks HTTPS
  token                    the password that it demands
  challenge                a scheme that it offers before Basic, and never accepts
  fault                    "stall", "stall-pack", "cut-pack", or an HTTP status
  redirect                 the URL of a repository to send clients to
It appends "METHOD PATH USER:PASSWORD" to FOLDER/requests, with "-" for no credentials, and the bytes of
each reply that holds a pack to FOLDER/pack-sizes.
"""

import base64
import os
import ssl
import subprocess
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

REPOSITORY, FOLDER, PORT = Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3])
PREFIX, MOVED = "/repo.git", "/moved.git"


def setting(name: str) -> str:
    path = FOLDER / name
    return path.read_text() if path.exists() else ""


def wait_while(fault: str) -> None:
    while setting("fault") == fault:
        time.sleep(0.02)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        body = self.read_body()
        scheme, _, encoded = self.headers.get("Authorization", "").partition(" ")
        login = base64.b64decode(encoded).decode() if scheme == "Basic" else ""
        with open(FOLDER / "requests", "a") as log:
            log.write(f"{self.command} {self.path} {login or '-'}\n")
        wait_while("stall")
        fault, token, redirect = setting("fault"), setting("token"), setting("redirect")
        if fault.isdigit():
            self.reply(int(fault), {"Retry-After": "2"} if fault == "429" else {})
        elif token and login.partition(":")[2] != token:
            self.reply(401, {"WWW-Authenticate": 'Basic realm="git"'})
        elif redirect:
            self.reply(302, {"Location": redirect + self.path.removeprefix(PREFIX)})
        elif self.path.startswith(MOVED + "/"):
            self.reply(301, {"Location": PREFIX + self.path.removeprefix(MOVED)})
        elif not self.path.startswith(PREFIX + "/"):
            self.reply(404, {})
        else:
            self.run_backend(body)

    do_POST = do_GET

    def read_body(self) -> bytes:
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:size]
        self.rfile.readline()
        return body

    def run_backend(self, body: bytes) -> None:
        path, _, query = self.path.removeprefix(PREFIX).partition("?")
        environment = {
            "PATH": os.environ["PATH"],
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROJECT_ROOT": str(REPOSITORY),
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "REQUEST_METHOD": self.command,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        output = subprocess.run(["git", "http-backend"], input=body, env=environment, capture_output=True).stdout
        head, _, content = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self.reply(int(headers.pop("Status", "200").split()[0]), headers, content)

    def reply(self, status: int, headers: dict[str, str], content: bytes = b"") -> None:
        self.send_response(status)
        if status == 401 and setting("challenge"):
            self.send_header("WWW-Authenticate", setting("challenge"))
        for name, value in {**headers, "Content-Length": str(len(content))}.items():
            self.send_header(name, value)
        self.end_headers()
        middle = len(content) // 2
        self.wfile.write(content[:middle])
        if b"PACK" in content:
            with open(FOLDER / "pack-sizes", "a") as sizes:
                print(len(content), file=sizes)
            wait_while("stall-pack")
            if setting("fault") == "cut-pack":
                self.close_connection = True
                return
        self.wfile.write(content[middle:])

    def log_message(self, format: str, *args: object) -> None:
        pass


def main() -> None:
    server = ThreadingHTTPServer(("127.0.0.1", PORT), Handler)
    if (FOLDER / "server.crt").exists():
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(FOLDER / "server.crt", FOLDER / "server.key")
        # The handshake then happens on the connection's own thread.
        server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    print(server.server_port, flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
