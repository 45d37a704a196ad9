"""The real helm, kustomize and crdsync, for the tests of the chart and of the release workflow."""

import json
import os
import subprocess
import tempfile
import unittest
from collections.abc import Mapping
from pathlib import Path
from typing import Any

Json = dict[str, Any]

ROOT = Path(__file__).resolve().parents[2]
CHART = ROOT / "deploy/chart"
TOOLS = Path(os.environ.get("CRDSYNC_TOOLS", ROOT / ".tools"))
PROGRAM = Path(os.environ.get("PROGRAM_UNDER_TEST", ROOT / "build/crdsync"))
HELM = Path(os.environ.get("HELM_UNDER_TEST", TOOLS / "helm3/bin/helm"))

IMAGE = {"repository": "registry.example.com/crdsync"}
REPO = "https://git.example.com/shop.git"


class ToolTest(unittest.TestCase):
    """Runs tools in a scratch folder, with none of the user's settings, credentials or proxies."""

    maxDiff = None

    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory(prefix="crdsync-")
        self.addCleanup(scratch.cleanup)
        self.scratch = Path(scratch.name)
        self.environment = {"PATH": os.environ["PATH"], "HOME": scratch.name}

    def attempt(self, *command: str | Path, stdin: str = "") -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            command, input=stdin, env=self.environment, cwd=self.scratch, text=True, capture_output=True, timeout=120
        )

    def output(self, *command: str | Path, stdin: str = "") -> str:
        result = self.attempt(*command, stdin=stdin)
        self.assertEqual(result.returncode, 0, f"{command}\n{result.stdout}{result.stderr}")
        return result.stdout

    def refusal(self, *command: str | Path, stdin: str = "") -> str:
        result = self.attempt(*command, stdin=stdin)
        self.assertNotEqual(result.returncode, 0, f"{command}\n{result.stdout}")
        return result.stderr

    def objects(self, manifests: str) -> dict[str, Json]:
        """The objects of a YAML stream, by KIND/NAME."""
        listed = json.loads(self.output(PROGRAM, "render", "-f", "-", "-o", "json", stdin=manifests))
        return {f"{item['kind']}/{item['metadata']['name']}": item for item in listed}

    def yaml(self, file: Path) -> Json:
        """Any YAML file, read as the spec of an object."""
        spec = "".join(f"  {line}\n" for line in file.read_text().splitlines())
        head = "apiVersion: example.com/v1\nkind: File\nmetadata: {name: file}\nspec:\n"
        content: Json = self.objects(head + spec)["File/file"]["spec"]
        return content

    def values_file(self, values: Mapping[str, object]) -> Path:
        file = self.scratch / "values.json"
        file.write_text(json.dumps({"image": IMAGE, **values}, ensure_ascii=False), encoding="utf-8")
        return file

    def template(
        self, values: Mapping[str, object], release: str = "crdsync", namespace: str = "crdsync-system"
    ) -> dict[str, Json]:
        file = self.values_file(values)
        return self.objects(self.output(HELM, "template", release, CHART, "-n", namespace, "-f", file))


def pod_of(deployment: Json) -> Json:
    spec: Json = deployment["spec"]["template"]["spec"]
    return spec


def container_of(deployment: Json) -> Json:
    container: Json = pod_of(deployment)["containers"][0]
    return container


def variables_of(deployment: Json) -> dict[str, str]:
    return {item["name"]: item["value"] for item in container_of(deployment).get("env", []) if "value" in item}
