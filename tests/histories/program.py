"""Runs the program under test, as the administrator or in a restricted role."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from control_plane import ControlPlane, Json, wait_until

ADMIN = "admin"
# What each role may do to the custom objects. All may manage CRDs and the set's record.
ROLES: dict[str, list[str]] = {
    "blind": [],
    "reader": ["get", "list", "watch"],
    "watchless": ["get", "list", "create", "update", "patch", "delete"],
    "writer": ["get", "list", "watch", "create", "update", "patch", "delete"],
}
HELD = 3
TIMEOUT_SECONDS = 120


def may(role: str, *verbs: str) -> bool:
    return role == ADMIN or set(verbs) <= set(ROLES[role])


@dataclass(frozen=True)
class Result:
    code: int
    report: Json
    log: str

    def holding_findings(self) -> list[Json]:
        entries = self.report.get("objects", [])
        return [finding for entry in entries for finding in entry.get("findings", []) if finding.get("holds")]

    def __str__(self) -> str:
        entries = [entry for entry in self.report.get("objects", []) if entry.get("message")]
        said = [f"{entry['name']} {entry.get('action')}: {entry['message']}" for entry in entries]
        said += map(str, self.report.get("errors", []) + self.report.get("warnings", []))
        return f"exit {self.code} " + (" | ".join(said)[:900] if self.report else self.log[-400:])


def finish(process: "subprocess.Popen[str]") -> Result:
    try:
        output, log = process.communicate(timeout=3 * TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.communicate()
        raise
    return Result(process.returncode, json.loads(output) if process.returncode >= 0 and output else {}, log)


class Program:
    def __init__(self, path: Path, plane: ControlPlane, timeout_seconds: int = TIMEOUT_SECONDS) -> None:
        self.path = path.resolve()
        self.plane = plane
        self.timeout = f"{timeout_seconds}s"
        # The test's settings share their prefix with the variables of the program's flags.
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("CRDSYNC_")}
        self.environment |= {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
        # No server here needs the system's CAs, and parsing them for each connection would double the run's time.
        self.environment["SSL_CERT_FILE"] = os.devnull
        self.kubeconfigs = {ADMIN: plane.folder / "kubeconfig"}

    def start(self, arguments: list[str], role: str = ADMIN) -> "subprocess.Popen[str]":
        common = ["--kubeconfig", str(self.kubeconfigs[role]), "--timeout", self.timeout, "-o", "json"]
        return subprocess.Popen(
            [str(self.path), *arguments, *common],
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, arguments: list[str]) -> Result:
        return finish(self.start(arguments))

    def add_role(self, role: str) -> None:
        def rule(group: str, resources: str, verbs: str) -> Json:
            return {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split()}

        rules = [
            rule("apiextensions.k8s.io", "customresourcedefinitions", "get list watch create patch"),
            rule("apiextensions.k8s.io", "customresourcedefinitions/status", "patch"),
            rule("", "events secrets", "create"),
            rule("", "configmaps", "get create update"),
            rule("coordination.k8s.io", "leases", "get create update"),
        ]
        if ROLES[role]:
            rules.append(rule("*", "widgets widgets/status", " ".join(ROLES[role])))
        binding = {"roleRef": {"kind": "ClusterRole", "name": role}, "subjects": [{"kind": "User", "name": role}]}
        rbac, named = "/apis/rbac.authorization.k8s.io/v1", {"metadata": {"name": role}}
        self.plane.request("POST", f"{rbac}/clusterroles", {**named, "rules": rules}).expect_ok()
        self.plane.request("POST", f"{rbac}/clusterrolebindings", {**named, **binding}).expect_ok()

        review = {"spec": {"user": role, "resourceAttributes": {"verb": "create", "resource": "events"}}}
        reviews = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        wait_until(lambda: self.plane.request("POST", reviews, review).body["status"]["allowed"], "the role applies")

        cluster = {"server": f"https://127.0.0.1:{self.plane.port}", "certificate-authority": "ca.crt"}
        config = {
            "current-context": role,
            "contexts": [{"name": role, "context": {"cluster": role, "user": role}}],
            "clusters": [{"name": role, "cluster": cluster}],
            "users": [{"name": role, "user": {"token": self.plane.token, "as": role}}],
        }
        self.kubeconfigs[role] = self.plane.folder / f"kubeconfig-{role}"
        self.kubeconfigs[role].write_text(json.dumps({"apiVersion": "v1", "kind": "Config", **config}))
