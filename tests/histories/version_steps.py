"""Steps that change the versions, or how objects convert between them."""

from collections.abc import Iterator
from dataclasses import replace

from conversion import CLOSED_PORT, DAMAGE, OUTAGES, Fault
from crd_model import Revision, Version
from field_model import SCALARS, Field
from field_steps import with_git_setting
from world import Commit, World

MOST_VERSIONS = 3


def successor(world: World, translated: bool) -> Version:
    """A copy of the storage version. One that a webhook translates may rename a field, or stash it."""
    model = world.revision.version(world.revision.storage)
    dialect, fields = model.dialect, world.editable_fields(SCALARS)
    if translated and fields:
        field_id = world.pick(list(fields), 0.9)
        if world.chance(0.5):
            dialect = replace(dialect, renamed=dialect.renamed ^ {field_id})
        elif fields[field_id].default is None and not fields[field_id].required and world.chance(0.6):
            dialect = replace(dialect, stashed=dialect.stashed | {field_id})
    return world.new_version(dict(model.fields), dialect)


def extended(world: World, version: Version, webhook: str | None) -> Revision:
    old = world.revision
    storage = version.name if world.chance(0.7) else old.storage
    return replace(old, versions=(*old.versions, version), storage=storage, webhook=webhook)


def has_room(world: World) -> bool:
    return len(world.revision.versions) < MOST_VERSIONS


def some_fault(world: World, version: str) -> Fault | None:
    fields = [*world.editable_fields(), *world.editable_fields(status=True)]
    if not fields:
        return None
    return Fault(world.dice.choice(list(DAMAGE)), world.pick(fields, 0.9), version, world.chance(0.7))


def add_version(world: World) -> Iterator[Commit]:
    if has_room(world):
        yield world.commit(extended(world, successor(world, False), world.revision.webhook))


def add_narrower_version(world: World) -> Iterator[Commit]:
    fields = [key for key, each in world.editable_fields().items() if each.default is None and not each.required]
    if has_room(world) and fields:
        version = successor(world, False).with_field(world.pick(fields), None)
        yield world.commit(extended(world, version, world.revision.webhook))


def add_converted_version(world: World) -> Iterator[Commit]:
    if has_room(world):
        yield world.commit(extended(world, successor(world, True), world.revision.webhook or world.new_webhook()))


def add_lossy_version(world: World) -> Iterator[Commit]:
    if has_room(world):
        version = successor(world, world.chance(0.3))
        yield world.commit(extended(world, version, world.new_webhook(some_fault(world, version.name))))


def absent_webhook(world: World, version: str) -> str:
    """It may prove lossy once it answers. With no objects it goes live untried, so it has to come up."""
    outage = world.dice.choice((*OUTAGES, CLOSED_PORT) if world.widgets else OUTAGES)
    return world.new_webhook(some_fault(world, version) if world.chance(0.4) else None, outage)


def add_version_before_its_webhook(world: World) -> Iterator[Commit]:
    if len(world.revision.versions) == 1 and not world.revision.webhook:
        version = successor(world, True)
        yield Commit(extended(world, version, absent_webhook(world, version.name)), world.git())


def move_webhook(world: World) -> Iterator[Commit]:
    old = world.revision
    if old.webhook and len(old.served()) > 1:
        version, kind = world.dice.choice(old.served()), world.dice.choice(("faithful", "lossy", "absent"))
        if kind == "absent":
            address = absent_webhook(world, version)
        else:
            address = world.new_webhook(some_fault(world, version) if kind == "lossy" else None)
        yield Commit(replace(old, webhook=address), world.git())


def remove_webhook(world: World) -> Iterator[Commit]:
    revision = replace(world.revision, webhook=None)
    # Otherwise git's objects could not be written to suit it.
    satisfiable = all(revision.carries(key) for key in revision.field_ids() if revision.requires(key))
    if world.revision.webhook and satisfiable:
        yield world.commit(revision)


def switch_storage(world: World) -> Iterator[Commit]:
    if others := [name for name in world.revision.served() if name != world.revision.storage]:
        yield world.commit(replace(world.revision, storage=world.dice.choice(others)))


def toggle_served(world: World) -> Iterator[Commit]:
    if others := [version for version in world.revision.versions if version.name != world.revision.storage]:
        version = world.dice.choice(others)
        yield world.commit(world.revision.with_version(replace(version, served=not version.served)))


def serve_nothing(world: World) -> Iterator[Commit]:
    if world.widgets and not world.git():
        versions = tuple(replace(version, served=False) for version in world.revision.versions)
        yield Commit(replace(world.revision, versions=versions), {})


def retire_version(world: World) -> Iterator[Commit]:
    old = world.revision
    leaving = old.versions[0] if world.chance(0.7) else world.dice.choice(old.versions)
    revision = replace(old, versions=tuple(version for version in old.versions if version is not leaving))
    if revision.served():
        storage = revision.served()[-1] if leaving.name == old.storage else old.storage
        yield world.commit(replace(revision, storage=storage))


def upgrade_then_retire(world: World) -> Iterator[Commit]:
    """No write comes between the two, so the objects are still stored in the version that goes."""
    if has_room(world):
        yield from add_converted_version(world) if world.chance(0.6) else add_version(world)
        yield from retire_version(world)


def replace_version(world: World) -> Iterator[Commit]:
    """One commit swaps the only version for another, with a new field that git's objects use."""
    if len(world.revision.versions) == 1:
        webhook = world.revision.webhook or (world.new_webhook() if world.chance(0.4) else None)
        field_id = world.unique("spec.f")
        version = successor(world, webhook is not None).with_field(field_id, Field(world.dice.choice(SCALARS)))
        revision = replace(world.revision, versions=(version,), storage=version.name, webhook=webhook)
        yield with_git_setting(world, world.commit(revision), field_id)


def roll_back(world: World) -> Iterator[Commit]:
    if earlier := [revision for revision in world.earlier if revision != world.revision]:
        yield world.commit(earlier[-1] if world.chance(0.6) else world.dice.choice(earlier))
