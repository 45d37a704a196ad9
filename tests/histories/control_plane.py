"""A real API server and etcd of the test's own, and requests to both."""

import base64
import json
import os
import ssl
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from pathlib import Path
from typing import Any

Json = dict[str, Any]

SCRIPT = Path(__file__).resolve().parents[2] / "scripts" / "control-plane"
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
PATIENCE_SECONDS = 120
NO_REPLY = 599


@dataclass(frozen=True)
class Reply:
    status: int
    body: Json

    @property
    def ok(self) -> bool:
        return self.status < 300

    def __str__(self) -> str:
        return f"{self.status} {str(self.body.get('message', ''))[:400]}"

    def expect_ok(self) -> Json:
        if not self.ok:
            raise RuntimeError(f"the API server answered {self}")
        return self.body


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline, pause = time.monotonic() + PATIENCE_SECONDS, 0.02
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {PATIENCE_SECONDS} s until {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.5)


class Connections(threading.local):
    """Each thread keeps its own open, since a TLS handshake costs more than a request."""

    def __init__(self, api_port: int, etcd_port: int, tls: ssl.SSLContext) -> None:
        self.api = HTTPSConnection("127.0.0.1", api_port, context=tls, timeout=PATIENCE_SECONDS)
        self.etcd = HTTPConnection("127.0.0.1", etcd_port, timeout=PATIENCE_SECONDS)


def exchange(connection: HTTPConnection, method: str, path: str, body: Json | None, headers: dict[str, str]) -> Reply:
    try:
        connection.request(method, path, None if body is None else json.dumps(body).encode(), headers)
        response = connection.getresponse()
        text = response.read()
    except (OSError, HTTPException) as error:
        connection.close()
        return Reply(NO_REPLY, {"message": repr(error)})
    return Reply(response.status, json.loads(text) if text.startswith(b"{") else {"message": text.decode()})


def with_retries(send: Callable[[], Reply]) -> Reply:
    """Waits out a busy server. A 500 is also the lasting answer to a type error, so it gets only a few tries."""
    deadline, internal_errors = time.monotonic() + PATIENCE_SECONDS, 0
    while True:
        reply = send()
        internal_errors += reply.status == 500
        if (reply.status != 429 and reply.status < 500) or internal_errors > 3 or time.monotonic() > deadline:
            return reply
        time.sleep(0.3)


class ControlPlane:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.port, etcd_port, _ = map(int, (folder / "ports").read_text().split())
        self.token = (folder / "token").read_text().strip()
        tls = ssl.create_default_context(cafile=folder / "ca.crt")
        tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
        self.connections = Connections(self.port, etcd_port, tls)
        self.minor = int(self.request("GET", "/version").expect_ok()["minor"])

    def request_once(self, method: str, path: str, body: Json | None = None, content: str = "json") -> Reply:
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": f"application/{content}"}
        return exchange(self.connections.api, method, path, body, headers)

    def request(self, method: str, path: str, body: Json | None = None, content: str = "json") -> Reply:
        return with_retries(lambda: self.request_once(method, path, body, content))

    def apply(self, path: str, body: Json, manager: str, dry_run: bool = False) -> Reply:
        query = f"?fieldManager={manager}&force=true" + ("&dryRun=All" if dry_run else "")
        return self.request("PATCH", path + query, body, "apply-patch+yaml")

    def merge(self, path: str, body: Json, manager: str) -> Reply:
        return self.request("PATCH", f"{path}?fieldManager={manager}", body, "merge-patch+json")

    def stored(self, group: str) -> list[Json]:
        """The custom objects of an API group as etcd holds them, neither pruned nor defaulted."""
        bounds = {"key": f"/registry/{group}/", "range_end": f"/registry/{group}0"}
        body = {name: base64.b64encode(key.encode()).decode() for name, key in bounds.items()}
        reply = with_retries(lambda: exchange(self.connections.etcd, "POST", "/v3/kv/range", body, {}))
        return [json.loads(base64.b64decode(pair["value"])) for pair in reply.expect_ok().get("kvs", [])]

    def cpu_seconds(self) -> float:
        ticks = 0
        for server in ("etcd", "kube-apiserver"):
            pid = (self.folder / f"{server}.pid").read_text().strip()
            ticks += sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15]))
        return ticks / os.sysconf("SC_CLK_TCK")


@contextmanager
def control_plane() -> Iterator[ControlPlane]:
    with tempfile.TemporaryDirectory(prefix="crdsync-") as scratch:
        folder = Path(scratch) / "control-plane"
        environment = os.environ | {"STOP_WITH_PROCESS": str(os.getpid())}
        subprocess.run([SCRIPT, "start", folder], env=environment, stdout=subprocess.DEVNULL, check=True)
        try:
            yield ControlPlane(folder)
        finally:
            subprocess.run([SCRIPT, "stop", folder], check=True)
