"""A revision of a history's CRD, and how each of its versions spells an object."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from control_plane import Json
from field_model import LIMITS, Field, Values

# Every revision has these. Writers keep changing the beats, and the scale subresource reads the replicas.
SPEC_BEAT, STATUS_BEAT, LABEL_BEAT, REPLICAS = "spec.beat", "status.beat", "labels.beat", "spec.replicas"
FIXED_FIELDS = {SPEC_BEAT: Field("text"), STATUS_BEAT: Field("text"), REPLICAS: Field("number")}
STASH = "histories.test/"


def in_status(field_id: str) -> bool:
    return field_id.startswith("status.")


@dataclass(frozen=True)
class Dialect:
    """The fields that a version calls by another name, or keeps in an annotation. Only a webhook can translate."""

    renamed: frozenset[str] = frozenset()
    stashed: frozenset[str] = frozenset()

    def path(self, field_id: str) -> str:
        return field_id + "Renamed" if field_id in self.renamed else field_id

    def encode(self, values: Values) -> Json:
        body: Json = {"metadata": {}}
        for field_id, value in values.items():
            section, name = self.path(field_id).split(".", 1)
            if field_id in self.stashed:
                body["metadata"].setdefault("annotations", {})[STASH + field_id] = json.dumps(value)
            elif section == "labels":
                body["metadata"].setdefault("labels", {})[name] = value
            else:
                body.setdefault(section, {})[name] = value
        return body

    def decode(self, item: Json) -> Values:
        metadata, ids = item["metadata"], {self.path(field_id): field_id for field_id in self.renamed}
        notes = metadata.get("annotations") or {}
        values = {key.removeprefix(STASH): json.loads(text) for key, text in notes.items() if key.startswith(STASH)}
        sections = {"spec": item.get("spec"), "status": item.get("status"), "labels": metadata.get("labels")}
        for section, content in sections.items():
            for name, value in (content or {}).items():
                values[ids.get(f"{section}.{name}", f"{section}.{name}")] = value
        return values


@dataclass(frozen=True)
class Version:
    name: str
    fields: Mapping[str, Field]
    dialect: Dialect = field(default_factory=Dialect)
    served: bool = True

    def with_field(self, field_id: str, definition: Field | None) -> "Version":
        others = {key: value for key, value in self.fields.items() if key != field_id}
        return replace(self, fields=others | {field_id: definition} if definition else others)

    def schema(self) -> Json:
        sections: Json = {name: {"type": "object", "properties": {}} for name in ("spec", "status")}
        for field_id, definition in sorted(self.fields.items()):
            section, name = self.dialect.path(field_id).split(".")
            sections[section]["properties"][name] = definition.schema()
            if definition.required:
                sections[section].setdefault("required", []).append(name)
            if definition.limit and (rule := LIMITS[definition.limit].parents_rule):
                sections[section].setdefault("x-kubernetes-validations", []).append({"rule": rule.format(name)})
        return {"type": "object", "properties": sections}


@dataclass(frozen=True)
class Revision:
    versions: tuple[Version, ...]
    storage: str
    status_subresource: bool
    scale: bool = False
    webhook: str | None = None

    def served(self) -> list[str]:
        return [version.name for version in self.versions if version.served]

    def version(self, name: str) -> Version:
        return next(version for version in self.versions if version.name == name)

    def field_ids(self) -> list[str]:
        return sorted({field_id for version in self.versions for field_id in version.fields})

    def definitions(self, field_id: str) -> list[Field]:
        return [version.fields[field_id] for version in self.versions if field_id in version.fields]

    def default(self, field_id: str) -> Any:
        return next((definition.default for definition in self.definitions(field_id)), None)

    def carries(self, field_id: str) -> bool:
        """Whether a value of this field survives a trip through every version."""
        spellings = {version.dialect.path(field_id) for version in self.versions}
        lacking = [version for version in self.versions if field_id not in version.fields]
        if self.webhook and len(lacking) < len(self.versions):
            return all(field_id in version.dialect.stashed for version in lacking)
        return not lacking and len(spellings) == 1

    def admits(self, field_id: str, value: Any) -> bool:
        if not self.carries(field_id) or not all(each.admits(value) for each in self.definitions(field_id)):
            return False
        return not (self.scale and field_id == REPLICAS and value < 0)

    def requires(self, field_id: str) -> bool:
        return any(each.must_be_given() for each in self.definitions(field_id))

    def with_field(self, field_id: str, definition: Field | None) -> "Revision":
        return replace(self, versions=tuple(version.with_field(field_id, definition) for version in self.versions))

    def with_version(self, changed: Version) -> "Revision":
        return replace(self, versions=tuple(changed if each.name == changed.name else each for each in self.versions))

    def manifest(self, group: str, ca_bundle: str) -> Json:
        subresources: Json = {"status": {}} if self.status_subresource else {}
        if self.scale:
            subresources["scale"] = {"specReplicasPath": f".{REPLICAS}", "statusReplicasPath": ".status.replicas"}
        versions = [
            {
                "name": version.name,
                "served": version.served,
                "storage": version.name == self.storage,
                "schema": {"openAPIV3Schema": version.schema()},
                **({"subresources": subresources} if subresources else {}),
            }
            for version in self.versions
        ]
        names = {"plural": "widgets", "kind": "Widget"}
        spec: Json = {"group": group, "scope": "Namespaced", "names": names, "versions": versions}
        if self.webhook:
            client = {"url": self.webhook, "caBundle": ca_bundle}
            webhook = {"conversionReviewVersions": ["v1"], "clientConfig": client}
            spec["conversion"] = {"strategy": "Webhook", "webhook": webhook}
        return {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": f"widgets.{group}"},
            "spec": spec,
        }
