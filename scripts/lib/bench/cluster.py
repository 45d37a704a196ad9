"""A new control plane, and timed commands against it."""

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
from http.client import HTTPSConnection
from pathlib import Path

from manifests import Object

CONTROL_PLANE = Path(__file__).resolve().parents[2] / "control-plane"
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
METADATA = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mib: float


def wait_until(condition: Callable[[], bool], pause: float) -> None:
    give_up = time.monotonic() + 300
    while not condition():
        if time.monotonic() > give_up:
            raise TimeoutError("the server did not get there within 5 minutes")
        time.sleep(pause)


class Cluster:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.port = int((folder / "ports").read_text().split()[0])
        self.token = (folder / "token").read_text().strip()
        self.tls = ssl.create_default_context(cafile=folder / "ca.crt")
        self.tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
        self.local = threading.local()
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("CRDSYNC_")}
        self.environment |= {"KUBECONFIG": str(folder / "kubeconfig"), "KUBECACHEDIR": str(folder / "kubectl-cache")}

    def request(self, method: str, path: str, body: bytes | None = None, content_type: str = "") -> Object:
        """The reply, as metadata where that applies. Empty if the path is not found."""
        if not hasattr(self.local, "connection"):
            self.local.connection = HTTPSConnection("127.0.0.1", self.port, context=self.tls)
        headers = {"Authorization": f"Bearer {self.token}", "Accept": METADATA, "Content-Type": content_type}
        self.local.connection.request(method, path, body, headers)
        reply = self.local.connection.getresponse()
        text = reply.read()
        if reply.status == 404 and method == "GET":
            return {}
        if reply.status >= 300:
            raise RuntimeError(f"{method} {path}: {text[:500]!r}")
        return dict(json.loads(text))

    def apply(self, path: str, body: bytes) -> None:
        self.request("PATCH", f"{path}?fieldManager=bench&force=true", body, "application/apply-patch+yaml")

    def run(self, *command: str | Path, exit_code: int = 0) -> Cost:
        figures = self.folder / "time"
        began = time.monotonic()
        timed = ["time", "--quiet", "--format=%U %S %M", f"--output={figures}", *map(str, command)]
        result = subprocess.run(timed, env=self.environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        seconds = time.monotonic() - began
        if result.returncode != exit_code:
            raise RuntimeError(f"{command} exited with {result.returncode}: {result.stderr.decode()[-2000:]}")
        user, system, peak_kib = map(float, figures.read_text().split())
        return Cost(seconds, user + system, peak_kib / 1024)

    def writes(self) -> int:
        """How many writes and dry runs the server has been sent."""
        events = map(json.loads, (self.folder / "audit.log").read_text().splitlines())
        return sum(event["verb"] not in ("get", "list", "watch") for event in events)

    def requests_during(self, seconds: float, begin: Callable[[], object] = lambda: None) -> list[str]:
        """What crdsync asks for in that time, apart from its Lease."""
        with (self.folder / "audit.log").open() as log:
            log.seek(0, os.SEEK_END)
            begin()
            time.sleep(seconds)
            events = [json.loads(line) for line in log if line.startswith('{"kind"') and line.endswith("\n")]
        asked = [f"{event['verb']} {event['requestURI']}" for event in events if event.get("userAgent", "").startswith("crdsync")]
        return [request for request in asked if "/leases" not in request]

    def kubeconfig_at(self, port: int, setting: str = "") -> Path:
        """The administrator's kubeconfig, for a relay on this port."""
        text = (self.folder / "kubeconfig").read_text().replace(f":{self.port}", f":{port}")
        file = self.folder / f"kubeconfig-{port}"
        file.write_text(text.replace("{server:", "{" + setting + "server:"))
        return file

    def settle(self) -> None:
        """Waits until the server has digested earlier work, so that it isn't billed to the next command."""
        stat = Path(f"/proc/{(self.folder / 'kube-apiserver.pid').read_text().strip()}/stat")
        give_up = time.monotonic() + 60
        before = -100
        while (ticks := sum(map(int, stat.read_text().split()[13:15]))) - before > 4 and time.monotonic() < give_up:
            before = ticks
            time.sleep(0.3)


@contextmanager
def new_cluster() -> Iterator[Cluster]:
    folder = tempfile.mkdtemp()
    try:
        subprocess.run([CONTROL_PLANE, "start", folder], check=True, stdout=subprocess.DEVNULL)
        cluster = Cluster(Path(folder))
        cluster.settle()
        yield cluster
    finally:
        subprocess.run([CONTROL_PLANE, "stop", folder], check=True)
