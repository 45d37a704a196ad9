"""Why a commit might be held. One with no doubt is harmless, and must be applied.

A doubt never demands a hold. Whether a commit did harm is judged only by what the cluster holds afterwards.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from conversion import DAMAGE
from crd_model import REPLICAS, Revision, in_status
from field_model import same
from object_model import GIT, GITOPS_MANAGERS, Widget
from program import may
from world import Commit, World

VERSION_IN_USE = "version-in-use"
RIGHTS = "rights"


@dataclass(frozen=True)
class Doubt:
    reason: str
    widget: str = ""
    field_id: str = ""

    def __str__(self) -> str:
        return " ".join(filter(None, (self.reason, self.widget, self.field_id)))


def doubts_about(world: World, commit: Commit, role: str) -> list[Doubt]:
    found = [] if has_rights(world, commit.revision, role) else [Doubt(RIGHTS)]
    staying = [widget for widget in world.widgets.values() if widget.manager != GIT or widget.name in commit.git]
    if world.widgets:
        found += doubts_about_crd(world, commit.revision)
    for widget in staying:
        found += doubts_about_widget(world, commit, widget)
    return found


def is_acceptable(world: World, commit: Commit, doubt: Doubt) -> bool:
    """Whether an accept is sure to let the commit through, with an effect that the model knows."""
    if doubt.reason in ("invalid", "required"):  # The server may refuse to apply or migrate such an object.
        return world.ratchets and doubt.widget not in commit.git and same_versions(world.revision, commit.revision)
    return doubt.reason in ("dropped", "lossy", VERSION_IN_USE)


def has_rights(world: World, new: Revision, role: str) -> bool:
    old = world.revision
    if may(role, "list", "watch", "patch") or only_widens(world, new):
        return True
    same_defaults = all(same(old.default(key), new.default(key)) for key in old.field_ids() + new.field_ids())
    return may(role, "list", "watch") and same_versions(old, new) and same_defaults and not world.buried


def same_versions(old: Revision, new: Revision) -> bool:
    def outline(revision: Revision) -> object:
        return [(version.name, version.served) for version in revision.versions], revision.storage, revision.webhook

    return outline(old) == outline(new)


def only_widens(world: World, new: Revision) -> bool:
    old = world.revision
    if not same_versions(old, new) or replace(new, versions=old.versions) != old:
        return False
    known = {field_id for revision in (*world.earlier, old) for field_id in revision.field_ids()}
    for before, after in zip(old.versions, new.versions):
        for field_id, was in before.fields.items():
            if after.fields.get(field_id) not in (was, replace(was, limit=None)):
                return False
        for field_id, added in after.fields.items():
            if field_id not in before.fields and (field_id in known or added.required or added.default is not None):
                return False
    return True


def doubts_about_crd(world: World, new: Revision) -> Iterator[Doubt]:
    old = world.revision
    if not new.served():
        yield Doubt("nothing-served")
    for revision, versions in ((old, old.versions), (new, old.versions + new.versions)):
        if not revision.webhook and len({version.dialect for version in versions}) > 1:
            yield Doubt("untranslated")
    for field_id, values in world.buried.items():
        returning = [] if old.definitions(field_id) else new.definitions(field_id)
        if not all(definition.admits(value) for definition in returning for value in values):
            yield Doubt("may-be-stored", field_id=field_id)


def doubts_about_widget(world: World, commit: Commit, widget: Widget) -> Iterator[Doubt]:
    old, new = world.revision, commit.revision
    values = widget.values_after(commit.git[widget.name]) if widget.manager == GIT else widget.values
    if widget.manager in GITOPS_MANAGERS and widget.declared.version not in new.served():
        yield Doubt(VERSION_IN_USE, widget.name)
    for field_id, value in sorted(values.items()):
        if not field_id.startswith("labels.") and (reason := threat_to_value(world, new, widget, field_id, value)):
            yield Doubt(reason, widget.name, field_id)
    for field_id in new.field_ids():
        if field_id in values:
            continue
        if new.requires(field_id):
            yield Doubt("required", widget.name, field_id)
        elif old.definitions(field_id) and old.default(field_id) is None and new.default(field_id) is not None:
            yield Doubt("gains-a-value", widget.name, field_id)


def threat_to_value(world: World, new: Revision, widget: Widget, field_id: str, value: Any) -> str | None:
    old, definitions, webhook = world.revision, new.definitions(field_id), world.webhook_of(new)
    if not new.carries(field_id):
        is_default = field_id in widget.unchosen - world.redefaulted and same(value, old.default(field_id))
        return None if is_default and not definitions else "dropped"
    if field_id in widget.guest_parts and any(definition.atomic for definition in definitions):
        return "shared-turns-atomic"
    if not new.admits(field_id, value):
        if field_id == REPLICAS:
            return "scale"
        only_a_limit = all(definition.forgives(value) for definition in definitions)
        if not (in_status(field_id) and only_a_limit):
            return "invalid"
        has_subresource = old.status_subresource and new.status_subresource
        if not (world.ratchets_status and has_subresource and same_versions(old, new)):
            return "status-limit"
    if webhook and (fault := webhook.fault) and fault.field_id == field_id:
        return None if same(DAMAGE[fault.damage](value), value) else "lossy"
    return None
