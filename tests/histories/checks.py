"""The promise, checked against the cluster: every value is there, and every object can be used."""

from control_plane import Json, Reply
from crd_model import LABEL_BEAT, SPEC_BEAT, STATUS_BEAT, Revision
from field_model import Values, same
from object_model import EDITOR, GIT, GITOPS_MANAGERS, Declaration, Widget
from other_managers import GUEST
from widget_api import WidgetApi


class Violation(Exception):
    def __init__(self, kind: str, detail: str) -> None:
        super().__init__(f"{kind}: {detail}")
        self.kind = kind


def served_versions(crd: Json) -> list[str]:
    return [version["name"] for version in crd["spec"]["versions"] if version["served"]]


def state_of(crd: Json) -> str:
    return str(crd["metadata"].get("annotations", {}).get("crdsync.io/state"))


def is_live(crd: Json, manifest: Json) -> bool:
    wanted = {"conversion": {"strategy": "None"}} | manifest["spec"]
    return all(same(crd["spec"][key], wanted[key]) for key in ("versions", "conversion"))


def check_waits_for_webhook(crd: Json, old: Revision, new: Revision) -> None:
    storage = next(version["name"] for version in crd["spec"]["versions"] if version["storage"])
    address = crd["spec"]["conversion"].get("webhook", {}).get("clientConfig", {}).get("url")
    found = (state_of(crd), storage, sorted(served_versions(crd)), address)
    wanted = ("Pending", old.storage, sorted({*old.served(), *new.served()}), old.webhook or new.webhook)
    if found != wanted:
        raise Violation("not-pending", f"state, storage, served versions and webhook are {found}, not {wanted}")


def check_manager_can_follow(widget: Widget) -> None:
    """For an object whose manager applies through a version that is no longer served."""
    if widget.manager in GITOPS_MANAGERS:
        raise Violation("manager-stranded", f"{widget.manager} applies {widget.name} through {widget.declared.version}")


class Checks:
    """Uses the objects through the given versions. The first violation ends the history."""

    def __init__(self, api: WidgetApi, versions: list[str]) -> None:
        self.api = api
        self.world = api.world
        self.versions = versions
        if self.world.widgets and not versions:
            raise Violation("unreadable", "no version is served")

    def compare(self, widget: Widget, found: Values, kind: str, where: str) -> None:
        for field_id in widget.missing_from(found):
            lost = f"{widget.name} {field_id} is {found.get(field_id)!r} {where}, not {widget.values[field_id]!r}"
            raise Violation(kind, lost)

    def compare_all(self, items: list[Json], kind: str, where: str) -> dict[str, Values]:
        found = {item["metadata"]["name"]: self.api.values_of(item) for item in items}
        for widget in self.world.widgets.values():
            if widget.name not in found:
                raise Violation("object-gone", f"{widget.name} is not {where}")
            self.compare(widget, found[widget.name], kind, where)
        return found

    def read(self, learn: bool) -> None:
        """With `learn`, values that the objects have gained from defaults must stay from now on."""
        for version in self.versions:
            reply = self.api.list(version)
            if not reply.ok:
                raise Violation("unreadable", f"a list through {version}: {reply}")
            found = self.compare_all(reply.body["items"], "value-not-read", f"in a list through {version}")
        for widget in self.world.widgets.values() if learn else ():
            for field_id, value in sorted(found[widget.name].items()):
                if field_id not in widget.values and self.world.revision.carries(field_id):
                    widget.values[field_id] = value
                    widget.unchosen.add(field_id)

    def write(self, status_subresource: bool) -> None:
        for widget in self.world.widgets.values():
            for version in self.world.dice.sample(self.versions, len(self.versions)):
                self.edit(widget, version)
            beat = {STATUS_BEAT: self.world.unique("probe")}
            version = self.world.dice.choice(self.versions)
            reply = self.api.merge(version, widget.name, beat, "controller", status_subresource)
            self.expect_written(widget, beat, reply, "edit-refused", f"a status write through {version}")
        self.compare_all(self.api.plane.stored(self.world.group), "value-erased", "in etcd")
        # Last, because a manager would put back what was lost.
        for widget in self.world.widgets.values():
            self.apply_as_its_managers(widget)

    def edit(self, widget: Widget, version: str) -> None:
        beats = dict.fromkeys((LABEL_BEAT, SPEC_BEAT), self.world.unique("probe"))
        reply = self.api.merge(version, widget.name, beats, "probe-patch")
        self.expect_written(widget, beats, reply, "edit-refused", f"a merge patch through {version}")
        beats = dict.fromkeys((LABEL_BEAT, SPEC_BEAT), self.world.unique("probe"))
        reply = self.api.apply(version, widget.name, beats, "probe-apply")
        self.expect_written(widget, beats, reply, "apply-refused", f"a server-side apply through {version}")
        # Ratcheting lets an invalid value pass while it is unchanged. A new object gets no such grace.
        twin = {key: reply.body[key] for key in ("apiVersion", "kind", "spec")} | {"metadata": {"name": "twin"}}
        reply = self.api.plane.apply(self.api.path(version, "twin"), twin, "probe-apply", dry_run=True)
        if not reply.ok:
            raise Violation("object-invalid", f"a copy of {widget.name} through {version}: {reply}")

    def apply_as_its_managers(self, widget: Widget) -> None:
        declared = widget.declared
        if widget.guest_parts:
            version = self.world.dice.choice(self.versions)
            reply = self.api.apply(version, widget.name, widget.guest_parts, GUEST)
            self.expect_written(widget, {}, reply, "apply-refused", "an apply by its second manager")
        if declared.version not in self.versions:
            check_manager_can_follow(widget)
        elif widget.manager not in (GIT, EDITOR):
            reply = self.api.apply(declared.version, widget.name, declared.values, widget.manager)
            self.expect_written(widget, {}, reply, "apply-refused", f"an apply by {widget.manager}")

    def move_manager(self, widget: Widget) -> None:
        """Its manager turns to a served version, and gives up what that version can't spell."""
        version = self.world.revision.version(self.world.dice.choice(self.versions))
        values = {key: value for key, value in widget.declared.values.items() if key in version.fields}
        if widget.manager == EDITOR:
            widget.declared = Declaration(version.name, values)
            return
        widget.redeclare(Declaration(version.name, values))
        reply = self.api.apply(version.name, widget.name, values, widget.manager)
        self.expect_written(widget, {}, reply, "apply-refused", f"the first apply through {version.name}")

    def expect_written(self, widget: Widget, values: Values, reply: Reply, kind: str, what: str) -> None:
        if not reply.ok:
            raise Violation(kind, f"{what} to {widget.name}: {reply}")
        widget.values |= values
        self.compare(widget, self.api.values_of(reply.body), "value-erased", f"after {what}")

    def delete(self, name: str) -> None:
        version = self.world.dice.choice(self.versions)
        reply = self.api.delete(version, name)
        if not reply.ok:
            raise Violation("delete-refused", f"{name} through {version}: {reply}")
        self.world.widgets.pop(name, None)

    def delete_all(self) -> None:
        for name in list(self.world.widgets):
            self.delete(name)
        if left := [item["metadata"]["name"] for item in self.api.plane.stored(self.world.group)]:
            raise Violation("object-left", f"etcd still has {left}")
