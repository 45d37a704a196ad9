"""One history: a CRD, its objects, and a few steps, each of which ends in a commit that is live."""

import re
import tempfile
import time
import traceback
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from applier import Applier, Troubles
from checks import (
    Checks,
    Violation,
    check_manager_can_follow,
    check_waits_for_webhook,
    is_live,
    served_versions,
    state_of,
)
from control_plane import ControlPlane, Json
from conversion import CLOSED_PORT, WebhookServer
from doubts import RIGHTS, VERSION_IN_USE, Doubt, doubts_about, is_acceptable
from handler_barrier import HandlerBarrier
from object_model import Declaration
from other_managers import create_widget, furnish
from program import ADMIN, HELD, Program, Result
from restoration import backups_of, restore
from step_table import STEPS, WEIGHTS
from widget_api import WidgetApi
from world import Commit, World

MOST_OBJECTS = 4


@dataclass(frozen=True)
class Stage:
    """What all the histories of a run share."""

    plane: ControlPlane
    program: Program
    barrier: HandlerBarrier
    webhook_server: WebhookServer
    seed: int
    steps: list[str]
    troubles: set[str]
    verbose: bool


class History:
    def __init__(self, stage: Stage, number: int) -> None:
        self.stage = stage
        self.number = number
        self.world = World(f"h{number:05}", Random(f"{stage.seed}/{number}"), stage.webhook_server, stage.plane.minor)
        self.api = WidgetApi(stage.plane, self.world)
        self.folder = tempfile.TemporaryDirectory(prefix="crdsync-history-")
        self.troubles: Counter[str] = Counter()
        self.applier = Applier(stage.program, self.api, Path(self.folder.name), self.troubles, self.note)
        self.began = time.monotonic()
        self.step = "install"
        self.gave_up_managers = False
        self.outcomes: list[tuple[str, str]] = []
        self.journal: list[str] = []
        self.violation: Violation | None = None

    def note(self, text: str) -> None:
        self.journal.append(f"{time.monotonic() - self.began:6.2f} " + text.replace("\n", "\n         "))
        if self.stage.verbose:
            print(self.journal[-1], flush=True)

    def run(self) -> "History":
        self.began = time.monotonic()
        try:
            self.install()
            for _ in range(self.world.dice.randint(3, 4)):
                self.take_step()
            self.step = "delete"
            self.checks().delete_all()
        except Violation as violation:
            self.violation = violation
        except Exception:  # The other histories go on, and the run fails.
            self.violation = Violation("test-error", traceback.format_exc())
        if self.violation:
            self.outcomes.append((self.step, "VIOLATION"))
            self.note(str(self.violation))
        self.clean_up()
        return self

    def checks(self) -> Checks:
        return Checks(self.api, self.world.revision.served())

    def install(self) -> None:
        world = self.world
        self.stage.plane.request("POST", "/api/v1/namespaces", {"metadata": {"name": world.name}}).expect_ok()
        git: dict[str, Declaration] = {}
        for _ in range(world.dice.choice((0, 0, 1, 1, 2))):
            git |= world.new_git_object(world.revision)
        commit = Commit(world.revision, git)
        self.describe(commit)
        self.insist_on(commit, Troubles(), "failed")
        for widget in world.widgets.values():
            furnish(self.api, widget)
        for _ in range(world.dice.choice((1, 1, 2, 2, 2)) if world.chance(0.92) else 0):
            create_widget(self.api)
        self.checks().read(learn=True)

    def take_step(self) -> None:
        world, untried = self.world, list(self.stage.steps)
        if self.outcomes and len(world.widgets) < MOST_OBJECTS and world.chance(0.25):
            create_widget(self.api)
            self.checks().read(learn=True)
        while untried:
            self.step = world.dice.choices(untried, [WEIGHTS[STEPS[name]] for name in untried])[0]
            untried.remove(self.step)
            for commit in STEPS[self.step](world):
                untried.clear()
                self.describe(commit)
                outcome = self.carry_out(commit, self.applier.draw_troubles(commit, self.stage.troubles))
                self.outcomes.append((self.step, outcome))
                self.note(outcome)
        self.checks().write(world.revision.status_subresource)

    def describe(self, commit: Commit) -> None:
        lines = [f"== {self.step}", *(f"live {widget}" for widget in self.world.widgets.values())]
        lines += [f"commit {replace(commit.revision, versions=())}, {self.world.webhook_of(commit.revision)}"]
        for version in commit.revision.versions:
            fields = ", ".join(f"{key}: {definition}" for key, definition in sorted(version.fields.items()))
            lines.append(f"commit {version.name} served={version.served} {version.dialect} {fields}")
        self.note("\n".join(lines + [f"commit {name} {declared}" for name, declared in commit.git.items()]))

    def apply(self, commit: Commit, troubles: Troubles, accepts: frozenset[str] = frozenset()) -> tuple[Result, Json]:
        result = self.applier.apply(commit, troubles, accepts)
        self.stage.barrier.wait()
        crd = self.stage.plane.request("GET", self.api.crd_path)
        if not crd.ok:
            raise Violation("crd-missing", f"{crd} after {result}")
        return result, crd.body

    def completed(self, commit: Commit, result: Result, crd: Json) -> bool:
        return result.code == 0 and is_live(crd, self.applier.crd_manifest(commit)) and state_of(crd) == "Ready"

    def carry_out(self, commit: Commit, troubles: Troubles, restored_before: bool = False) -> str:
        """Applies the commit, deals with a hold as a user would, and names the outcome."""
        world, good = self.world, Commit(self.world.revision, self.world.git())
        result, crd = self.apply(commit, troubles)
        doubts = doubts_about(world, commit, troubles.role) + ([Doubt("unsure")] if self.applier.unsure else [])
        self.note(f"doubts: {', '.join(map(str, doubts)) or 'none'}")
        lacks_rights = Doubt(RIGHTS) in doubts
        webhook = world.webhook_of(commit.revision)
        if webhook and webhook.outage and world.widgets and not lacks_rights:
            return self.wait_for_webhook(commit, good, result, crd, doubts)
        if self.completed(commit, result, crd):
            self.settle(commit)
            return "applied" if doubts else "harmless"
        if not doubts:
            kind = {0: "harmless-unfinished", HELD: "harmless-held"}.get(result.code, "harmless-failed")
            raise Violation(kind, str(result))
        waits = result.code == 0 and state_of(crd) == "Pending"
        if result.code != HELD and not waits and not (lacks_rights and result.code == 2):
            raise Violation("unfinished" if result.code == 0 else "failed", str(result))
        self.check_unfinished(commit, crd)
        if lacks_rights and world.chance(0.5):
            return "retried as admin, " + self.carry_out(commit, Troubles())
        acceptable = all(is_acceptable(world, commit, doubt) for doubt in doubts) and result.holding_findings()
        if acceptable and restored_before:
            self.give_up_values(commit, self.accept(commit, result), doubts)
            return "accepted"
        if acceptable and world.chance(0.5):
            self.accept_and_restore(commit, good, result)
            again = world.chance(0.6)
            return "restored" + (", " + self.carry_out(commit, Troubles(), restored_before=True) if again else "")
        # Taking back a version that was served while its webhook was awaited needs the right to list the objects.
        added_version = len(crd["spec"]["versions"]) > len(good.revision.versions)
        self.revert(good, troubles.role if result.code == HELD and not added_version else ADMIN)
        return "reverted"

    def wait_for_webhook(self, commit: Commit, good: Commit, result: Result, crd: Json, doubts: list[Doubt]) -> str:
        webhook = self.world.webhook_of(commit.revision)
        assert webhook
        self.check_unfinished(commit, crd)
        # Nobody can know yet that the webhook is lossy, but any other doubt may hold the commit.
        if result.code != HELD or all(doubt.reason == "lossy" for doubt in doubts):
            if result.code != 0:
                raise Violation("not-pending", str(result))
            check_waits_for_webhook(crd, good.revision, commit.revision)
        if webhook.outage == CLOSED_PORT or self.world.chance(0.15):
            self.revert(good, ADMIN)
            return "pending, reverted"
        webhook.outage = None
        self.note("the webhook answers now")
        return "pending, " + self.carry_out(commit, self.applier.draw_troubles(commit, self.stage.troubles))

    def check_unfinished(self, commit: Commit, crd: Json) -> None:
        """The promise also holds halfway, where git's objects may or may not have been rewritten or pruned."""
        world = self.world
        stored = {item["metadata"]["name"] for item in self.stage.plane.stored(world.group)}
        for name in world.git():
            widget = world.widgets[name]
            if name in commit.git:
                widget.in_flux = widget.changed_by(commit.git[name])
                for field_id in widget.in_flux & widget.unchosen:  # A revert brings today's default, not that one.
                    widget.forget(field_id)
            elif name not in stored:
                del world.widgets[name]
        versions, webhook = served_versions(crd), world.webhook_of(commit.revision)
        if webhook and webhook.outage:
            versions = [name for name in versions if name in world.revision.served()]
        checks = Checks(self.api, versions)
        checks.read(learn=False)
        checks.write(all("status" in each.get("subresources", {}) for each in crd["spec"]["versions"]))

    def revert(self, good: Commit, role: str) -> None:
        troubles = self.applier.draw_troubles(good, self.stage.troubles - {"role"})
        self.insist_on(good, replace(troubles, role=role), "revert-refused")

    def insist_on(self, commit: Commit, troubles: Troubles, violation: str) -> None:
        result, crd = self.apply(commit, troubles)
        if not self.completed(commit, result, crd):
            raise Violation(violation, f"{result}; the CRD is {state_of(crd)}")
        self.settle(commit)

    def accept(self, commit: Commit, result: Result) -> frozenset[str]:
        """Accepts whatever holds the commit, until it is live. Returns what that took."""
        keys = frozenset[str]()
        while True:  # A later phase may have findings of its own.
            more = {finding.get("path") or finding["rule"] for finding in result.holding_findings()} - keys
            if result.code != HELD or not more:
                raise Violation("accept-refused", f"with {sorted(keys)}: {result}")
            keys |= more
            self.gave_up_managers |= VERSION_IN_USE in keys
            troubles = self.applier.draw_troubles(commit, self.stage.troubles - {"role", "race"})
            if "kill" in self.stage.troubles and self.world.chance(0.5):
                troubles = replace(troubles, kill_in_backup=self.world.dice.randint(1, 5))
            result, crd = self.apply(commit, troubles, keys)
            if self.completed(commit, result, crd):
                return keys

    def accept_and_restore(self, commit: Commit, good: Commit, held: Result) -> None:
        """Loses what is accepted, reverts, and restores. The model keeps every value, so each must be back."""
        world, earlier = self.world, backups_of(self.applier)
        self.accept(commit, held)
        backups = [name for name in backups_of(self.applier) if name not in earlier]
        for widget in world.widgets.values():
            for version in commit.revision.served():  # The server refuses some, such as those that are invalid now.
                touched = {"metadata": {"annotations": {"touched": world.unique("at")}}}
                self.stage.plane.request_once("PATCH", self.api.path(version, widget.name), touched, "merge-patch+json")
        if webhook := world.webhook_of(commit.revision):
            webhook.fault = None
        for name in world.git().keys() - commit.git.keys():
            del world.widgets[name]

        # The server takes no value back that only its ratcheting has kept, so such a limit is lifted meanwhile.
        lenient = replace(good, revision=world.without_broken_limits(good.revision))
        self.force(lenient)
        for name in backups:
            restore(self.applier, name, "kill" in self.stage.troubles)
        if lenient != good:
            self.force(good)
        self.settle(good)

    def force(self, commit: Commit) -> None:
        result, crd = self.apply(commit, Troubles())
        if not self.completed(commit, result, crd):
            self.accept(commit, result)

    def give_up_values(self, commit: Commit, keys: frozenset[str], doubts: list[Doubt]) -> None:
        world, spoilt = self.world, set()
        for doubt in doubts:
            if doubt.field_id and any(self.covers(key, doubt.field_id) for key in keys):
                world.bury(world.widgets[doubt.widget], doubt.field_id)
                if commit.revision.definitions(doubt.field_id):
                    spoilt.add(doubt.widget)
        self.settle(commit, frozenset(spoilt))

    def covers(self, key: str, field_id: str) -> bool:
        """Whether an accepted path lies at, above or within the field, under any of its names."""
        parts = re.findall(r"\w+", key)[:2]
        names = {dialect.path(field_id) for dialect in self.world.dialects.values()}
        return key.startswith(".") and any(name.split(".")[: len(parts)] == parts for name in names)

    def settle(self, commit: Commit, spoilt: frozenset[str] = frozenset()) -> None:
        """The commit is live. Objects that the user agreed to spoil keep their other values, and are then deleted."""
        world = self.world
        world.advance(commit)
        if webhook := world.webhook_of(commit.revision):  # Its author mends it, before any new value meets it.
            webhook.fault = webhook.outage = None
        checks = self.checks()
        checks.read(learn=True)
        for name in sorted(spoilt):
            checks.delete(name)
        for widget in world.widgets.values():
            if widget.declared.version not in checks.versions:
                if not self.gave_up_managers:
                    check_manager_can_follow(widget)
                checks.move_manager(widget)
                checks.read(learn=True)

    def clean_up(self) -> None:
        plane = self.stage.plane
        if self.violation:  # A webhook that is down would keep the CRD's objects from being deleted.
            plane.merge(self.api.crd_path, {"spec": {"conversion": {"strategy": "None", "webhook": None}}}, "test")
        plane.request("DELETE", self.api.crd_path)
        plane.request("DELETE", f"/api/v1/namespaces/{self.world.name}/configmaps/crdsync-{self.world.name}")
        plane.request("DELETE", f"/api/v1/namespaces/{self.world.name}/secrets")
        self.folder.cleanup()
