"""The test's own model of a history so far, from which the steps build commits."""

from collections import defaultdict
from dataclasses import dataclass, replace
from random import Random
from typing import Any

from conversion import Fault, Webhook, WebhookServer
from crd_model import FIXED_FIELDS, REPLICAS, Dialect, Revision, Version, in_status
from field_model import COLLECTIONS, DEFAULTS, SAMPLES, SCALARS, Field, Values
from object_model import GIT, Declaration, Widget


@dataclass(frozen=True)
class Commit:
    revision: Revision
    git: dict[str, Declaration]
    # A field and a value that the live CRD admits and this commit does not, for a racing writer.
    doomed: tuple[str, Any] | None = None


class World:
    def __init__(self, name: str, dice: Random, webhook_server: WebhookServer, server_minor: int) -> None:
        self.ratchets = server_minor >= 30
        self.ratchets_status = server_minor >= 33
        self.name = name
        self.group = f"{name}.histories.test"
        self.dice = dice
        self.webhook_server = webhook_server
        self.serial = 0
        self.dialects: dict[str, Dialect] = {}
        self.webhooks: dict[str, Webhook] = {}
        self.widgets: dict[str, Widget] = {}
        # Values that were let go. Until its next write, an object may still store them.
        self.buried: defaultdict[str, list[Any]] = defaultdict(list)
        # Fields whose default has changed, so that crdsync may have written the old one as its own.
        self.redefaulted: set[str] = set()
        self.earlier: list[Revision] = []
        self.revision = self.first_revision()

    def chance(self, probability: float) -> bool:
        return self.dice.random() < probability

    def unique(self, prefix: str) -> str:
        self.serial += 1
        return f"{prefix}{self.serial}"

    def first_revision(self) -> Revision:
        fields = dict(FIXED_FIELDS)
        for kind in ("text", "number", self.dice.choice(SCALARS), *self.dice.sample(COLLECTIONS, 2)):
            default = self.dice.choice(DEFAULTS[kind]) if kind in SCALARS and self.chance(0.2) else None
            atomic = kind in COLLECTIONS and self.chance(0.3)
            fields[self.unique("spec.f")] = Field(kind, default=default, atomic=atomic)
        for kind in ("text", self.dice.choice(SCALARS)):
            fields[self.unique("status.f")] = Field(kind)
        versions = tuple(self.new_version(fields, Dialect()) for _ in range(self.dice.choice((1, 1, 1, 2, 2, 3))))
        webhook = self.new_webhook() if len(versions) > 1 and self.chance(0.4) else None
        return Revision(versions, self.dice.choice(versions).name, self.chance(0.7), webhook=webhook)

    def new_version(self, fields: dict[str, Field], dialect: Dialect) -> Version:
        """A name is never used twice, so that every webhook of the history can convert every version."""
        name = f"v{len(self.dialects) + 1}"
        self.dialects[name] = dialect
        return Version(name, {key: value for key, value in fields.items() if key not in dialect.stashed}, dialect)

    def new_webhook(self, fault: Fault | None = None, outage: str | None = None) -> str:
        webhook = Webhook(self.dialects, fault, outage)
        url = self.webhook_server.publish(self.unique(f"/{self.name}/convert"), webhook)
        self.webhooks[url] = webhook
        return url

    def webhook_of(self, revision: Revision) -> Webhook | None:
        return self.webhooks[revision.webhook] if revision.webhook else None

    def sample(self, revision: Revision, field_id: str) -> Any:
        """A value that every version admits, or None."""
        samples = SAMPLES[revision.definitions(field_id)[0].kind]
        admitted = [value for value in samples if revision.admits(field_id, value)]
        return self.dice.choice(admitted) if admitted else None

    def sample_values(self, revision: Revision, version: str, status: bool = False) -> Values:
        values = {}
        for field_id in sorted(revision.version(version).fields):
            if in_status(field_id) != status or (field_id in FIXED_FIELDS and field_id != REPLICAS):
                continue
            if revision.requires(field_id) or field_id == REPLICAS or self.chance(0.45):
                values[field_id] = self.sample(revision, field_id)
        return {field_id: value for field_id, value in values.items() if value is not None}

    def new_git_object(self, revision: Revision) -> dict[str, Declaration]:
        version = self.dice.choice(revision.served())
        # Nobody owns an empty list, so it would outlive its removal from git.
        values = {key: value for key, value in self.sample_values(revision, version).items() if value != []}
        return {self.unique("git"): Declaration(version, values)}

    def git(self) -> dict[str, Declaration]:
        return {name: widget.declared for name, widget in self.widgets.items() if widget.manager == GIT}

    def conformed(self, declared: Declaration, revision: Revision, version: str | None = None) -> Declaration:
        """The declaration as its author would rewrite it for that revision."""
        if version is None:
            version = declared.version if declared.version in revision.served() else self.dice.choice(revision.served())
        values = {}
        for field_id, definition in sorted(revision.version(version).fields.items()):
            value = declared.values.get(field_id)
            if value is not None and revision.admits(field_id, value):
                values[field_id] = value
            elif definition.kind in SCALARS and (value is not None or revision.requires(field_id)):
                values[field_id] = self.sample(revision, field_id)
        return Declaration(version, {field_id: value for field_id, value in values.items() if value is not None})

    def commit(self, revision: Revision, doomed: tuple[str, Any] | None = None) -> Commit:
        """Each of git's objects that no longer suits the revision is rewritten, or now and then pruned."""
        git = {}
        for name, declared in self.git().items():
            rewritten = self.conformed(declared, revision)
            if rewritten == declared or not self.chance(0.25):
                git[name] = rewritten
        return Commit(revision, git, doomed)

    def editable_fields(self, kinds: tuple[str, ...] = SCALARS + COLLECTIONS, status: bool = False) -> dict[str, Field]:
        """Those that all versions define alike."""
        found = {}
        for field_id in self.revision.field_ids():
            definitions = self.revision.definitions(field_id)
            alike = definitions == definitions[:1] * len(self.revision.versions) and self.revision.carries(field_id)
            wanted = in_status(field_id) == status and definitions[0].kind in kinds
            if alike and wanted and field_id not in FIXED_FIELDS:
                found[field_id] = definitions[0]
        return found

    def pick(self, field_ids: list[str], share_in_use: float = 0.5) -> str:
        """Left to chance, nearly every field would be in use outside git, and few changes harmless."""
        others = [widget for widget in self.widgets.values() if widget.manager != GIT]
        in_use = self.chance(share_in_use)
        fitting = [key for key in field_ids if any(key in widget.values for widget in others) == in_use]
        return self.dice.choice(fitting or field_ids)

    def without_broken_limits(self, revision: Revision) -> Revision:
        for name in [version.name for version in revision.versions]:
            for field_id, definition in revision.version(name).fields.items():
                values = [widget.values[field_id] for widget in self.widgets.values() if field_id in widget.values]
                if not all(definition.admits(value) for value in values):
                    lifted = revision.version(name).with_field(field_id, replace(definition, limit=None))
                    revision = revision.with_version(lifted)
        return revision

    def advance(self, commit: Commit) -> None:
        """The commit is live."""
        old, new = self.revision, commit.revision
        for name in self.git().keys() - commit.git.keys():
            del self.widgets[name]
        for name, declaration in commit.git.items():
            self.widgets.setdefault(name, Widget(name, GIT, Declaration(declaration.version, {})))
            self.widgets[name].redeclare(declaration)
        for widget in self.widgets.values():
            widget.in_flux.clear()
            for field_id in sorted(widget.unchosen):
                if not new.carries(field_id) and widget.matches(field_id, old.default(field_id)):
                    self.bury(widget, field_id)
        self.redefaulted |= {key for key in old.field_ids() if old.default(key) != new.default(key)}
        if new != old:
            self.earlier.append(old)
        self.revision = new

    def bury(self, widget: Widget, field_id: str) -> None:
        if field_id in widget.values:
            self.buried[field_id].append(widget.values[field_id])
        widget.forget(field_id)
