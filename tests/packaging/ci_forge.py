"""A stand-in for GitHub and GitLab on loopback: their comment APIs, release downloads, and real git over HTTP."""

import base64
import json
import re
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from ci_repository import Json, bare_environment

BOT = "github-actions[bot]"
USERS = {"workflow-token": BOT, "read-only-token": BOT, "personal-token": "robin", "project-token": "project_7_bot"}
USER_IDS = {name: number for number, name in enumerate([*USERS.values(), "visitor"])}


@dataclass
class Comment:
    author: str
    body: str


class Forge(ThreadingHTTPServer):
    """It has one pull request and one merge request, both numbered 5. A comment's id is its index."""

    def __init__(self, repositories: Path) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repositories = repositories
        self.comments: list[Comment] = []
        self.downloads: dict[str, bytes] = {}
        self.refuses_to_list = False


class Handler(BaseHTTPRequestHandler):
    server: Forge

    def do_GET(self) -> None:
        self.url = urlsplit(self.path)
        self.content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.url.path.startswith("/api/v4/"):
            self.gitlab(self.url.path.removeprefix("/api/v4"))
        elif self.url.path.startswith("/api/"):
            self.github(self.url.path.removeprefix("/api"))
        elif self.url.path in self.server.downloads:
            self.send(302, b"", {"Location": self.url.path + "/content"})
        elif download := self.server.downloads.get(self.url.path.removesuffix("/content")):
            self.send(200, download, {})
        else:
            self.git()

    do_POST = do_PUT = do_PATCH = do_GET

    def github(self, path: str) -> None:
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        comments, edit = "/v3/repos/shop/config/issues/5/comments", "/v3/repos/shop/config/issues/comments/([0-9]+)"
        if token not in USERS:
            self.answer(401)
        elif (self.command, path) == ("POST", "/graphql") and re.sub(
            rb"\s", b"", self.content
        ) == b'{"query":"{viewer{login}}"}':
            self.answer(200, {"data": {"viewer": {"login": USERS[token]}}})
        elif (self.command, path) == ("GET", comments):
            self.page(
                [{"id": number, "user": {"login": each.author}, "body": each.body} for number, each in self.all()]
            )
        elif token == "read-only-token":
            self.answer(403, {"message": "Resource not accessible by integration"})
        elif (self.command, path) == ("POST", comments):
            self.write(USERS[token], None, 65_536)
        elif self.command == "PATCH" and (match := re.fullmatch(edit, path)):
            self.write(USERS[token], int(match[1]), 65_536)
        else:
            self.answer(404)

    def gitlab(self, path: str) -> None:
        user, notes = USERS.get(self.headers.get("PRIVATE-TOKEN", "")), "/projects/7/merge_requests/5/notes"
        if user is None:
            self.answer(401)
        elif (self.command, path) == ("GET", "/user"):
            self.answer(200, {"id": USER_IDS[user], "username": user})
        elif (self.command, path) == ("GET", notes):
            items = [
                {"id": number, "author": {"id": USER_IDS[each.author]}, "body": each.body}
                for number, each in self.all()
            ]
            self.page(items if self.parameter("sort", "desc") == "asc" else items[::-1])
        elif (self.command, path) == ("POST", notes):
            self.write(user, None, 1_000_000)
        elif self.command == "PUT" and (match := re.fullmatch(notes + "/([0-9]+)", path)):
            self.write(user, int(match[1]), 1_000_000)
        else:
            self.answer(404)

    def all(self) -> Iterator[tuple[int, Comment]]:
        return enumerate(self.server.comments)

    def parameter(self, name: str, default: str) -> str:
        return parse_qs(self.url.query).get(name, [default])[0]

    def page(self, items: list[Json]) -> None:
        size, number = min(int(self.parameter("per_page", "20")), 100), int(self.parameter("page", "1"))
        if self.server.refuses_to_list:
            self.answer(403, {"message": "API rate limit exceeded"})
        else:
            self.answer(200, items[size * (number - 1) : size * number])

    def write(self, user: str, number: int | None, limit: int) -> None:
        """Whoever may write can edit anyone's comment, as on GitHub."""
        body = json.loads(self.content)["body"]
        if len(body) > limit:
            self.answer(422, {"message": f"Body is too long (maximum is {limit} characters)"})
        elif number is None:
            self.server.comments.append(Comment(user, body))
            self.answer(201)
        else:
            self.server.comments[number].body = body
            self.answer(200)

    def git(self) -> None:
        login = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        if login.partition(":")[2] not in (*USERS, "job-token"):
            self.send(401, b"", {"WWW-Authenticate": 'Basic realm="git"'})
            return
        environment = bare_environment() | {
            "GIT_PROJECT_ROOT": str(self.server.repositories),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "PATH_INFO": self.url.path.replace(".git/", "/"),
            "QUERY_STRING": self.url.query,
            "REQUEST_METHOD": self.command,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        output = subprocess.run(
            ["git", "http-backend"], input=self.content, env=environment, capture_output=True
        ).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self.send(int(headers.pop("Status", "200").split()[0]), body, headers)

    def answer(self, status: int, body: Json | list[Json] | None = None) -> None:
        self.send(status, json.dumps({} if body is None else body).encode(), {"Content-Type": "application/json"})

    def send(self, status: int, body: bytes, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *arguments: object) -> None:
        pass


@contextmanager
def forge(repositories: Path) -> Iterator[Forge]:
    with Forge(repositories) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
