"""Generated objects."""

import json
from pathlib import Path
from typing import Any

Object = dict[str, Any]


def crd(index: int, fields: int = 2, version: str = "v1") -> Object:
    properties = {f"field{n}": {"type": "string", "description": f"What field {n} is for. " * 6} for n in range(fields)}
    schema = {"type": "object", "properties": {"spec": {"type": "object", "properties": properties}}}
    group = f"g{index // 10}.example.com"
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"thing{index}s.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": f"Thing{index}", "plural": f"thing{index}s"},
            "versions": [{"name": version, "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}],
        },
    }


def thing(index: int) -> Object:
    """An object of crd(0)."""
    spec = {"field0": str(index), "field1": "x" * 200}
    return {"apiVersion": "g0.example.com/v1", "kind": "Thing0", "metadata": {"name": f"t{index}"}, "spec": spec}


def config_map(name: str) -> Object:
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"text": "x" * 200}}


def write(folder: Path, objects: list[Object]) -> Path:
    folder.mkdir(exist_ok=True)
    for item in objects:
        (folder / f"{item['metadata']['name']}.json").write_text(json.dumps(item))
    return folder
