"""What the managers other than crdsync do between steps."""

from field_model import COLLECTIONS, GUEST_PARTS, same
from object_model import EDITOR, GITOPS_MANAGERS, OPERATOR, Declaration, Widget, joined
from widget_api import WidgetApi

GUEST = "guest"


def create_widget(api: WidgetApi) -> None:
    world, revision = api.world, api.world.revision
    manager = world.dice.choice((OPERATOR, OPERATOR, EDITOR, EDITOR, world.dice.choice(GITOPS_MANAGERS)))
    name, version = world.unique("other"), world.dice.choice(revision.served())
    values = world.sample_values(revision, version)
    if manager == EDITOR:
        # A patch that repeats a default changes nothing, so it leaves no sign that the value was chosen.
        values = {key: value for key, value in values.items() if not same(value, revision.default(key))}
        # A POST takes 2 s while the CRD is young.
        required = {key: value for key, value in values.items() if revision.requires(key)}
        api.apply(version, name, required, "creator").expect_ok()
        api.merge(version, name, values, manager).expect_ok()
    else:
        api.apply(version, name, values, manager).expect_ok()
    world.widgets[name] = Widget(name, manager, Declaration(version, values), dict(values))
    furnish(api, world.widgets[name])


def furnish(api: WidgetApi, widget: Widget) -> None:
    """A controller reports status, and a second manager may add to a collection."""
    world, revision, version = api.world, api.world.revision, widget.declared.version
    if status := world.sample_values(revision, version, status=True):
        api.merge(version, widget.name, status, "controller", revision.status_subresource).expect_ok()
        widget.values |= status
    for field_id, definition in world.editable_fields(COLLECTIONS).items():
        own, part = widget.values.get(field_id), GUEST_PARTS[definition.kind]
        if own and not definition.atomic and definition.admits(joined(own, part)) and world.chance(0.5):
            widget.guest_parts[field_id] = part
            widget.values[field_id] = joined(own, part)
    if widget.guest_parts:
        api.apply(version, widget.name, widget.guest_parts, GUEST).expect_ok()
