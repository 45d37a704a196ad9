"""The fields that a generated CRD can have: the schema of each, and which values it admits."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from control_plane import Json

# An object's values by the field's id, such as "spec.color", whatever a version calls that field.
Values = dict[str, Any]

SCALARS = ("text", "number", "flag")
COLLECTIONS = ("tags", "ports", "table")

PORT = {"type": "object", "required": ["name"], "properties": {"name": {"type": "string"}, "port": {"type": "integer"}}}
SCHEMAS: dict[str, Json] = {
    "text": {"type": "string"},
    "number": {"type": "integer"},
    "flag": {"type": "boolean"},
    "tags": {"type": "array", "items": {"type": "string"}},
    "ports": {"type": "array", "items": PORT},
    "table": {"type": "object", "additionalProperties": {"type": "string"}},
}
GRANULAR: dict[str, Json] = {
    "tags": {"x-kubernetes-list-type": "set"},
    "ports": {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]},
}
ATOMIC: dict[str, Json] = {"table": {"x-kubernetes-map-type": "atomic"}}

SAMPLES: dict[str, list[Any]] = {
    "text": ["", "red", "blue", "Not-A-Word", "averyverylongword"],
    "number": [0, 2, 7, 500, -1],
    "flag": [False, True],
    "tags": [[], ["a"], ["b", "a"], ["a", "a"], ["a", "b", "c"]],
    "ports": [[], [{"name": "web", "port": 80}], [{"name": "web", "port": 0}, {"name": "dns"}], [{"name": "x"}] * 2],
    "table": [{}, {"a": "1"}, {"a": "", "b": "2", "c": "3"}],
}
# These pass every limit of the field itself, so that a CRD with both is valid.
DEFAULTS: dict[str, list[Any]] = {"text": ["red", "blue"], "number": [0, 2], "flag": [False, True]}
# What a second manager adds to a collection.
GUEST_PARTS: dict[str, Any] = {"tags": ["guest"], "ports": [{"name": "guest", "port": 9}], "table": {"guest": "9"}}


@dataclass(frozen=True)
class Limit:
    kind: str
    keywords: Json
    allows: Callable[[Any], object]
    # A CEL rule of the field's parent, where {0} stands for the field.
    parents_rule: str = ""
    # Ratcheting does not forgive a value that fails it.
    blocks_writes: bool = False


def rule(expression: str) -> Json:
    return {"x-kubernetes-validations": [{"rule": expression}]}


KEYWORD_LIMITS = {
    "short": Limit("text", {"maxLength": 8}, lambda text: len(text) <= 8),
    "word": Limit("text", {"pattern": "^[a-z]*$"}, lambda text: re.fullmatch("[a-z]*", text)),
    "choice": Limit("text", {"enum": ["red", "blue"]}, lambda text: text in ("red", "blue")),
    "small": Limit("number", {"maximum": 10}, lambda number: number <= 10),
    "natural": Limit("number", {"minimum": 0}, lambda number: number >= 0),
    "few-tags": Limit("tags", {"maxItems": 2}, lambda tags: len(tags) <= 2),
    "few-rows": Limit("table", {"maxProperties": 2}, lambda table: len(table) <= 2),
}
RULES = {
    "short-rule": Limit("text", rule("size(self) <= 8"), lambda text: len(text) <= 8),
    "lower-rule": Limit("text", rule("self.lowerAscii() == self"), lambda text: text.lower() == text),
    "small-rule": Limit("number", rule("self <= 10"), lambda number: number <= 10),
    "few-tags-rule": Limit("tags", rule("size(self) <= 2"), lambda tags: len(tags) <= 2),
    "no-c-rule": Limit("table", rule("!('c' in self)"), lambda table: "c" not in table),
    "dividing-rule": Limit("number", rule("1000 / (self + 1) > 0"), lambda number: number != -1, blocks_writes=True),
    "shrinking-rule": Limit("number", rule("self <= 10 || self < oldSelf"), lambda number: number <= 10, blocks_writes=True),
}
# Each refuses one of the defaults, which the server does not notice when it is given the CRD.
PARENTS_RULES = {
    "not-blue-rule": Limit("text", {}, lambda text: text != "blue", "!has(self.{0}) || self.{0} != 'blue'"),
    "not-two-rule": Limit("number", {}, lambda number: number != 2, "self.?{0}.orValue(0) != 2"),
}
LIMITS = KEYWORD_LIMITS | RULES | PARENTS_RULES


def same(one: Any, other: Any) -> bool:
    """Python's own equality takes 0 for false."""
    return json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)


@dataclass(frozen=True)
class Field:
    kind: str
    limit: str | None = None
    default: Any = None
    required: bool = False
    atomic: bool = False

    def __str__(self) -> str:
        default = self.default is not None and f"default={self.default!r}"
        traits = (self.kind, self.limit, default, self.required and "required", self.atomic and "atomic")
        return " ".join(trait for trait in traits if isinstance(trait, str))

    def schema(self) -> Json:
        schema = SCHEMAS[self.kind] | (ATOMIC if self.atomic else GRANULAR).get(self.kind, {})
        if self.limit:
            schema |= LIMITS[self.limit].keywords
        if self.default is not None:
            schema["default"] = self.default
        return schema

    def must_be_given(self) -> bool:
        return self.required if self.default is None else not self.admits(self.default)

    def forgives(self, value: Any) -> bool:
        """Whether the server lets an object keep this value, valid or not."""
        return self.admits(value) or (self.has_shape_of(value) and not LIMITS[self.limit or ""].blocks_writes)

    def has_shape_of(self, value: Any) -> bool:
        if type(value) is not type(SAMPLES[self.kind][0]):
            return False
        if not isinstance(value, list):
            return True
        if any(isinstance(item, dict) != (self.kind == "ports") for item in value):
            return False
        keys = [item["name"] if isinstance(item, dict) else item for item in value]
        return self.atomic or len(set(keys)) == len(keys)

    def admits(self, value: Any) -> bool:
        return self.has_shape_of(value) and (not self.limit or bool(LIMITS[self.limit].allows(value)))
