"""Steps that edit the schema. Each yields its commits, or none if the world offers it nothing to edit.

Nothing writes every object between two commits of one step, so the second meets what is hidden or not yet stored.
"""

from collections.abc import Iterator
from dataclasses import replace

from crd_model import FIXED_FIELDS, in_status
from field_model import COLLECTIONS, DEFAULTS, KEYWORD_LIMITS, PARENTS_RULES, RULES, SAMPLES, SCALARS, Field, Limit, same
from object_model import Declaration
from world import Commit, World


def with_git_setting(world: World, commit: Commit, field_id: str) -> Commit:
    git = dict(commit.git)
    for name, declared in commit.git.items():
        if field_id in commit.revision.version(declared.version).fields and world.chance(0.7):
            if (value := world.sample(commit.revision, field_id)) is not None:
                git[name] = Declaration(declared.version, declared.values | {field_id: value})
    return replace(commit, git=git)


def edit_git(world: World) -> Iterator[Commit]:
    commit = world.commit(world.revision)
    if fields := world.editable_fields(SCALARS):
        commit = with_git_setting(world, commit, world.dice.choice(list(fields)))
    kept = {name: declared for name, declared in commit.git.items() if world.chance(0.8)}
    yield replace(commit, git=kept | (world.new_git_object(world.revision) if len(kept) < 2 else {}))


def add_field(world: World) -> Iterator[Commit]:
    field_id = world.unique("spec.f")
    revision = world.revision.with_field(field_id, Field(world.dice.choice(SCALARS)))
    yield with_git_setting(world, world.commit(revision), field_id)


def removal(world: World, field_id: str) -> Commit:
    definition = world.revision.definitions(field_id)[0]
    value = world.sample(world.revision, field_id)
    raceable = value is not None and definition.kind in SCALARS and not same(value, definition.default)
    return world.commit(world.revision.with_field(field_id, None), (field_id, value) if raceable else None)


def remove_field(world: World) -> Iterator[Commit]:
    if fields := [key for key in world.revision.field_ids() if key not in FIXED_FIELDS and not in_status(key)]:
        yield removal(world, world.pick(fields, 0.4))


def remove_status_field(world: World) -> Iterator[Commit]:
    if fields := world.editable_fields(status=True):
        yield removal(world, world.pick(list(fields)))


def another_type(world: World, definition: Field) -> Field:
    return Field(world.dice.choice([kind for kind in SCALARS if kind != definition.kind]))


def retype_field(world: World, status: bool = False) -> Iterator[Commit]:
    if fields := world.editable_fields(SCALARS, status):
        field_id = world.pick(list(fields))
        yield world.commit(world.revision.with_field(field_id, another_type(world, fields[field_id])))


def retype_status_field(world: World) -> Iterator[Commit]:
    return retype_field(world, status=True)


def return_with_another_type(world: World) -> Iterator[Commit]:
    if fields := world.editable_fields():
        field_id = world.pick(list(fields), 0.8)
        yield removal(world, field_id)
        if not world.revision.definitions(field_id):
            yield world.commit(world.revision.with_field(field_id, another_type(world, fields[field_id])))


def tighten(world: World, status: bool = False, limits: dict[str, Limit] = KEYWORD_LIMITS) -> Iterator[Commit]:
    fields = world.editable_fields(tuple(limit.kind for limit in limits.values()), status)
    if not fields:
        return
    field_id = world.pick(list(fields), 0.7)
    old = fields[field_id]
    new = replace(old, limit=world.dice.choice([name for name, limit in limits.items() if limit.kind == old.kind]))
    revision = world.revision.with_field(field_id, new)
    if world.chance(0.25):
        version = world.revision.version(world.dice.choice(world.revision.served()))
        revision = world.revision.with_version(version.with_field(field_id, new))
    refused = [value for value in SAMPLES[old.kind] if old.admits(value) and not new.admits(value)]
    raceable = refused and old.kind in SCALARS and old.default is None
    yield world.commit(revision, (field_id, refused[0]) if raceable else None)


def tighten_status(world: World) -> Iterator[Commit]:
    return tighten(world, status=True)


def add_rule(world: World) -> Iterator[Commit]:
    return tighten(world, limits=RULES | PARENTS_RULES)


def add_status_rule(world: World) -> Iterator[Commit]:
    return tighten(world, status=True, limits=RULES)


def default_against_rule(world: World) -> Iterator[Commit]:
    """The second commit leaves the rule as it is, and gives its field a default that the rule refuses."""
    name, limit = world.dice.choice(list(PARENTS_RULES.items()))
    fields = {key: each for key, each in world.editable_fields((limit.kind,)).items() if each.default is None}
    if not fields:
        return
    field_id = world.pick(list(fields))
    ruled = replace(fields[field_id], limit=name)
    yield world.commit(world.revision.with_field(field_id, ruled))
    if world.revision.definitions(field_id)[0] == ruled:
        default = next(value for value in DEFAULTS[limit.kind] if not limit.allows(value))
        yield world.commit(world.revision.with_field(field_id, replace(ruled, default=default)))


def relax(world: World) -> Iterator[Commit]:
    if fields := {key: each for key, each in world.editable_fields().items() if each.limit}:
        field_id = world.dice.choice(list(fields))
        revision = world.revision.with_field(field_id, replace(fields[field_id], limit=None))
        commit = world.commit(revision)
        yield with_git_setting(world, commit, field_id) if fields[field_id].kind in SCALARS else commit


def require_field(world: World) -> Iterator[Commit]:
    if fields := world.editable_fields(SCALARS):
        field_id = world.pick(list(fields), 0.8)
        yield world.commit(world.revision.with_field(field_id, replace(fields[field_id], required=True)))


def add_default(world: World) -> Iterator[Commit]:
    if fields := {key: each for key, each in world.editable_fields(SCALARS).items() if each.default is None}:
        field_id = world.dice.choice(list(fields))
        default = world.dice.choice(DEFAULTS[fields[field_id].kind])
        yield world.commit(world.revision.with_field(field_id, replace(fields[field_id], default=default)))


def change_default(world: World) -> Iterator[Commit]:
    """The field is new, so the objects read a default that none of them stores."""
    field_id, kind = world.unique("spec.f"), world.dice.choice(SCALARS)
    first, second = world.dice.sample(DEFAULTS[kind], 2)
    yield world.commit(world.revision.with_field(field_id, Field(kind, default=first)))
    if world.revision.definitions(field_id):
        successor = world.dice.choice((Field(kind, default=second), Field(kind, default=second), Field(kind), None))
        yield world.commit(world.revision.with_field(field_id, successor))


def change_list_type(world: World) -> Iterator[Commit]:
    if fields := world.editable_fields(COLLECTIONS):
        shared = [key for key in fields if any(key in widget.guest_parts for widget in world.widgets.values())]
        field_id = world.dice.choice(shared if shared and world.chance(0.6) else list(fields))
        flipped = replace(fields[field_id], atomic=not fields[field_id].atomic)
        yield world.commit(world.revision.with_field(field_id, flipped))


def toggle_scale(world: World) -> Iterator[Commit]:
    yield world.commit(replace(world.revision, scale=not world.revision.scale))


def toggle_status_subresource(world: World) -> Iterator[Commit]:
    yield world.commit(replace(world.revision, status_subresource=not world.revision.status_subresource))
