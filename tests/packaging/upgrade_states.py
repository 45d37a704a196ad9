"""Leads the agent of release 0.1.0 into a hold and into a migration, and records what it leaves in etcd.

    python3 -B tests/packaging/upgrade_states.py PROGRAM_OF_0.1.0

writes tests/data/left-by-0.1.0.jsonl, from which test_upgrade.py restores both states.
"""

import base64
import json
import os
import ssl
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from ci_repository import Json, Repository, bare_environment, config_map, crd_version, widget, widget_crd

TESTS = Path(__file__).resolve().parents[1]
sys.path.append(str(TESTS / "histories"))
from control_plane import ControlPlane, control_plane, exchange, wait_until  # noqa: E402

FIXTURE = TESTS / "data" / "left-by-0.1.0.jsonl"
WEBHOOKS = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
WITHOUT_COLOR: dict[str, Json] = {"size": {"type": "integer"}}
FIELDS = WITHOUT_COLOR | {"color": {"type": "string"}}
COLORS = ("blue", "green", "red", "white")
NOT_REWRITTEN = ("red", "white")


@dataclass(frozen=True)
class Story:
    """A set in a namespace of the same name. Its first commit was applied, and its second was not finished."""

    name: str
    first: dict[str, Json]
    second: dict[str, Json]

    @property
    def group(self) -> str:
        return f"{self.name}.example.com"

    @property
    def crd(self) -> str:
        return f"widgets.{self.group}"

    @property
    def config_maps(self) -> str:
        return f"/api/v1/namespaces/{self.name}/configmaps"

    def widgets(self, version: str) -> str:
        return f"/apis/{self.group}/{version}/namespaces/{self.name}/widgets"

    def command(self, program: str, plane: ControlPlane, verb: str, *flags: str) -> list[str]:
        """To be run in the repository."""
        source = ["--repo", ".", "--path", "crds"] if verb in ("run", "apply", "diff") else []
        cluster = ["--kubeconfig", str(plane.folder / "kubeconfig"), "--namespace", self.name, "--name", self.name]
        return [program, verb, *source, *cluster, *flags]


def first_commit(group: str) -> dict[str, Json]:
    return {
        "crds/crd.json": widget_crd(group, crd_version("v1", FIELDS)),
        "crds/sample.json": widget(f"{group}/v1", "sample", spec={"size": 9}),
        "crds/kept.json": config_map("kept"),
        "crds/retired.json": config_map("retired"),
    }


HOLD = Story(
    "hold",
    first_commit("hold.example.com"),
    {"crds/crd.json": widget_crd("hold.example.com", crd_version("v1", WITHOUT_COLOR))},
)
MIGRATION = Story(
    "migration",
    first_commit("migration.example.com"),
    {
        "crds/crd.json": widget_crd("migration.example.com", crd_version("v2", FIELDS)),
        "crds/sample.json": widget("migration.example.com/v2", "sample", spec={"size": 9}),
    },
)


@contextmanager
def agent(
    story: Story, program: str, plane: ControlPlane, repository: Repository, pod: str
) -> Iterator[subprocess.Popen[bytes]]:
    command = story.command(program, plane, "run", "--prune", "--interval", "200ms", "--log-level", "error")
    command += ["--pod-name", pod]
    with subprocess.Popen(command, cwd=repository.folder, env=bare_environment()) as process:
        try:
            yield process
        finally:
            process.terminate()


def record_of(story: Story, plane: ControlPlane) -> Json:
    data: Json = plane.request("GET", f"{story.config_maps}/crdsync-{story.name}").body.get("data", {})
    return data


@contextmanager
def agent_at_first_commit(
    story: Story, program: str, plane: ControlPlane, repository: Repository
) -> Iterator[subprocess.Popen[bytes]]:
    """Adds objects that are not in git, whose spec and status have different managers."""
    plane.request("POST", "/api/v1/namespaces", {"metadata": {"name": story.name}}).expect_ok()
    commit = repository.commit(story.first)
    with agent(story, program, plane, repository, "old-pod") as process:
        wait_until(lambda: record_of(story, plane).get("appliedRevision") == commit, "the first commit is applied")
        for size, color in enumerate(COLORS):
            path = f"{story.widgets('v1')}/{color}"
            plane.apply(
                path, widget(f"{story.group}/v1", color, spec={"color": color, "size": size}), "team"
            ).expect_ok()
            plane.merge(f"{path}/status", {"status": {"phase": f"painted {color}"}}, "controller").expect_ok()
        yield process


@contextmanager
def stalled_rewrites(plane: ControlPlane) -> Iterator[threading.Event]:
    """An admission webhook that keeps the rewrites of NOT_REWRITTEN waiting, and never admits them."""
    seen, stalled, ended = threading.Event(), threading.Event(), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            request = review.pop("request")
            seen.set()
            if request["name"] in NOT_REWRITTEN and not request["dryRun"]:
                stalled.set()
                ended.wait()
                return
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            body = json.dumps(review | {"response": {"uid": request["uid"], "allowed": True}}).encode()
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *arguments: object) -> None:
            pass

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(plane.folder / "server.crt", plane.folder / "server.key")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        rule = {"apiGroups": [MIGRATION.group], "apiVersions": ["*"], "resources": ["*/*"], "operations": ["UPDATE"]}
        webhook = {
            "name": "stall.example.com",
            "clientConfig": {
                "url": f"https://127.0.0.1:{server.server_port}/",
                "caBundle": base64.b64encode((plane.folder / "ca.crt").read_bytes()).decode(),
            },
            "rules": [rule],
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "timeoutSeconds": 30,
        }

        def is_called() -> bool:
            seen.clear()
            plane.request("PATCH", f"{MIGRATION.widgets('v1')}/blue?dryRun=All", {}, "merge-patch+json")
            return seen.is_set()

        plane.request("POST", WEBHOOKS, {"metadata": {"name": "stall"}, "webhooks": [webhook]}).expect_ok()
        wait_until(is_called, "the API server calls the webhook")
        try:
            yield stalled
        finally:
            ended.set()
            plane.request("DELETE", f"{WEBHOOKS}/stall").expect_ok()
            server.shutdown()


def stored_versions(story: Story, plane: ControlPlane) -> dict[str, str]:
    return {each["metadata"]["name"]: each["apiVersion"].split("/")[1] for each in plane.stored(story.group)}


def leave_states(program: str, plane: ControlPlane, scratch: Path) -> None:
    version = subprocess.run([program, "--version"], capture_output=True, text=True, check=True).stdout
    if "0.1.0" not in version.split():
        raise ValueError(f"{program} is {version.strip()}, not release 0.1.0")

    repository = Repository(scratch / HOLD.name)
    with agent_at_first_commit(HOLD, program, plane, repository):
        repository.commit(HOLD.second)
        wait_until(lambda: "Held" in record_of(HOLD, plane).get("problems", ""), "the second commit is held")

    repository = Repository(scratch / MIGRATION.name)
    with agent_at_first_commit(MIGRATION, program, plane, repository) as process, stalled_rewrites(plane) as stalled:
        repository.commit(MIGRATION.second)
        wait_until(
            lambda: stalled.is_set() and stored_versions(MIGRATION, plane)["blue"] == "v2", "the migration is under way"
        )
        process.kill()
        process.wait()


def etcd(plane: ControlPlane, call: str, **fields: str) -> Json:
    body = {name: base64.b64encode(value.encode()).decode() for name, value in fields.items()}
    return exchange(plane.connections.etcd, "POST", f"/v3/kv/{call}", body, {}).expect_ok()


def snapshot(story: Story, plane: ControlPlane) -> Iterator[tuple[str, Json]]:
    """The story's keys in etcd. Built-in kinds are stored as protobuf, but the API server reads JSON there too."""
    leases = f"/apis/coordination.k8s.io/v1/namespaces/{story.name}/leases"
    yield f"/registry/namespaces/{story.name}", plane.request("GET", f"/api/v1/namespaces/{story.name}").expect_ok()
    for collection in (story.config_maps, leases):
        for item in plane.request("GET", collection).expect_ok()["items"]:
            name = item["metadata"]["name"]
            key = f"/registry/{collection.split('/')[-1]}/{story.name}/{name}"
            yield key, plane.request("GET", f"{collection}/{name}").expect_ok()
    for each in plane.stored(story.group):
        yield f"/registry/{story.group}/widgets/{story.name}/{each['metadata']['name']}", each
    key = f"/registry/apiextensions.k8s.io/customresourcedefinitions/{story.crd}"
    yield key, json.loads(base64.b64decode(etcd(plane, "range", key=key)["kvs"][0]["value"]))


def restore_states(plane: ControlPlane) -> None:
    for line in FIXTURE.read_text().splitlines():
        key, value = json.loads(line)
        etcd(plane, "put", key=key, value=json.dumps(value))
    for story in (HOLD, MIGRATION):
        wait_until(lambda: plane.request("GET", story.widgets("v1")).ok, f"{story.crd} is served")


def main(program: str) -> None:
    lines = []
    with control_plane() as plane, tempfile.TemporaryDirectory() as scratch:
        leave_states(os.path.abspath(program), plane, Path(scratch))
        for story in (HOLD, MIGRATION):
            for key, value in snapshot(story, plane):
                value["metadata"].pop("resourceVersion", None)
                lines.append(json.dumps([key, value], separators=(",", ":")) + "\n")
    FIXTURE.write_text("".join(lines))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
