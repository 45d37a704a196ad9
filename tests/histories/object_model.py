"""What one live object must hold, and who manages it."""

import json
from dataclasses import dataclass, field
from typing import Any

from field_model import Values, same

GIT = "crdsync"
# These keep applying through the version that their own source names.
GITOPS_MANAGERS = ("kustomize-controller", "argocd-controller", "helm")
# This one applies through whichever version is served.
OPERATOR = "operator"
# This one only sends merge patches.
EDITOR = "editor"


@dataclass(frozen=True)
class Declaration:
    """An object as its manager applies it."""

    version: str
    values: Values


def joined(own: Any, guest: Any) -> Any:
    return own | guest if isinstance(own, dict) else own + guest


@dataclass
class Widget:
    name: str
    manager: str
    declared: Declaration
    # Everything that must survive: what is declared, status, defaults and the writes of others.
    values: Values = field(default_factory=dict)
    # The parts of collections that a second manager has applied.
    guest_parts: Values = field(default_factory=dict)
    # Values that were read but that the test never wrote, which is what defaults are.
    unchosen: set[str] = field(default_factory=set)
    # Fields that an unfinished commit may or may not have rewritten.
    in_flux: set[str] = field(default_factory=set)

    def changed_by(self, declaration: Declaration) -> set[str]:
        old, new = self.declared.values, declaration.values
        return {field_id for field_id in old.keys() | new.keys() if not same(old.get(field_id), new.get(field_id))}

    def values_after(self, declaration: Declaration) -> Values:
        values = dict(self.values)
        for field_id in sorted(self.changed_by(declaration)):
            own, guest = declaration.values.get(field_id), self.guest_parts.get(field_id)
            values.pop(field_id, None)
            if own is not None or guest is not None:
                values[field_id] = own if guest is None else guest if own is None else joined(own, guest)
        return values

    def redeclare(self, declaration: Declaration) -> None:
        self.values = self.values_after(declaration)
        self.unchosen -= self.changed_by(declaration)
        self.declared = declaration

    def forget(self, field_id: str) -> None:
        self.values.pop(field_id, None)
        self.guest_parts.pop(field_id, None)
        self.unchosen.discard(field_id)
        kept = {key: value for key, value in self.declared.values.items() if key != field_id}
        self.declared = Declaration(self.declared.version, kept)

    def missing_from(self, found: Values) -> list[str]:
        return [key for key in sorted(self.values) if key not in self.in_flux and not self.matches(key, found.get(key))]

    def matches(self, field_id: str, found: Any) -> bool:
        expected = self.values[field_id]
        if field_id in self.guest_parts and isinstance(found, list):  # Neither manager decides the order.
            expected, found = (sorted(json.dumps(item, sort_keys=True) for item in side) for side in (expected, found))
        return same(expected, found)
