"""Real git repositories for the tests, whose commits have the same ids on every run."""

import json
import os
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

Json = dict[str, Any]

PLAIN_GIT = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
IDENTITY = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "Test"), ("EMAIL", "test@example.com"), ("DATE", "2026-01-01T00:00:00Z"))
}


def bare_environment() -> dict[str, str]:
    """Has no kubeconfig, proxy or setting of crdsync, so that nothing reaches beyond the test's own servers."""
    sanitizers = {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}
    return {"PATH": os.environ["PATH"], "HOME": "/nonexistent"} | PLAIN_GIT | sanitizers


class Repository:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(parents=True)
        self.git("init", "--initial-branch=main")

    def git(self, *arguments: str) -> str:
        environment = bare_environment() | IDENTITY
        result = subprocess.run(["git", *arguments], cwd=self.folder, env=environment, capture_output=True, text=True)
        if result.returncode != 0:
            raise RuntimeError(f"git {' '.join(arguments)}: {result.stdout}{result.stderr}")
        return result.stdout.strip()

    def commit(self, files: Mapping[str, Json | None]) -> str:
        """Writes the manifests, and removes those that are None."""
        for name, manifest in files.items():
            path = self.folder / name
            if manifest is None:
                path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(json.dumps(manifest, indent=1, sort_keys=True) + "\n")
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", "Change the manifests")
        return self.git("rev-parse", "HEAD")


def crd_version(name: str, fields: Mapping[str, Json], storage: bool = True) -> Json:
    status = {"type": "object", "properties": {"phase": {"type": "string"}}}
    schema = {"type": "object", "properties": {"spec": {"type": "object", "properties": fields}, "status": status}}
    return {
        "name": name,
        "served": True,
        "storage": storage,
        "subresources": {"status": {}},
        "schema": {"openAPIV3Schema": schema},
    }


def widget_crd(group: str, *versions: Json, scope: str = "Namespaced") -> Json:
    names = {"kind": "Widget", "plural": "widgets"}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"widgets.{group}"},
        "spec": {"group": group, "scope": scope, "names": names, "versions": list(versions)},
    }


def widget(api_version: str, name: str, **parts: Json) -> Json:
    return {"apiVersion": api_version, "kind": "Widget", "metadata": {"name": name}} | parts


def config_map(name: str, value: str = "1") -> Json:
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"value": value}}
