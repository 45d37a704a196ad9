"""Today's program on a cluster that release 0.1.0 left with a hold and in mid-migration.

The cluster is restored from a fixture. With PROGRAM_OF_0_1_0 set, that program leads a live cluster there instead.
"""

import gzip
import json
import os
import subprocess
import tempfile
import unittest
from base64 import b64decode
from pathlib import Path
from typing import ClassVar

from ci_repository import Json, Repository, bare_environment
from upgrade_states import (
    COLORS,
    HOLD,
    MIGRATION,
    NOT_REWRITTEN,
    Story,
    agent,
    leave_states,
    record_of,
    restore_states,
    stored_versions,
)

from control_plane import CRDS, ControlPlane, control_plane, wait_until  # upgrade_states puts it on the path.

PROGRAM = os.environ["PROGRAM_UNDER_TEST"]
VALUES: dict[str, Json] = {"sample": {"spec": {"size": 9}}} | {
    color: {"spec": {"color": color, "size": size}, "status": {"phase": f"painted {color}"}}
    for size, color in enumerate(COLORS)
}


class UpgradeFromFirstRelease(unittest.TestCase):
    plane: ClassVar[ControlPlane]
    maxDiff = None

    @classmethod
    def setUpClass(cls) -> None:
        cls.plane = cls.enterClassContext(control_plane())
        if old_program := os.environ.get("PROGRAM_OF_0_1_0"):
            leave_states(old_program, cls.plane, Path(cls.enterClassContext(tempfile.TemporaryDirectory())))
        else:
            restore_states(cls.plane)

    def begin(self, story: Story) -> None:
        self.story = story
        self.repository = Repository(Path(self.enterContext(tempfile.TemporaryDirectory())) / "repository")
        self.first = self.repository.commit(story.first)
        self.second = self.repository.commit(story.second)
        self.old_record = self.record()
        self.assertEqual(self.old_record["data"]["appliedRevision"], self.first)
        self.assertEqual(self.old_record["data"]["attemptedRevision"], self.second)

    def crdsync(self, code: int, verb: str, *flags: str) -> Json:
        command = self.story.command(PROGRAM, self.plane, verb, *flags, "--output", "json", "--timeout", "60s")
        result = subprocess.run(
            command, cwd=self.repository.folder, env=bare_environment(), capture_output=True, text=True
        )
        self.assertEqual(result.returncode, code, result.stdout + result.stderr)
        report: Json = json.loads(result.stdout)
        self.assertEqual(report.get("errors", []), [])
        # Retiring a version warns about the version's clients. Nothing else may need a warning.
        self.assertEqual([each for each in report["warnings"] if not each.startswith(f"{MIGRATION.crd} v1: ")], [])
        return report

    def record(self) -> Json:
        return self.plane.request("GET", f"{self.story.config_maps}/crdsync-{self.story.name}").expect_ok()

    def crd(self) -> Json:
        return self.plane.request("GET", f"{CRDS}/{self.story.crd}").expect_ok()

    def stored_values(self) -> dict[str, Json]:
        stored = self.plane.stored(self.story.group)
        return {
            each["metadata"]["name"]: {key: each[key] for key in ("spec", "status") if key in each} for each in stored
        }

    def managers(self) -> dict[str, dict[str, Json]]:
        """For each object that is not in git, what each manager owns."""
        stored = [
            each["metadata"] for each in self.plane.stored(self.story.group) if each["metadata"]["name"] in COLORS
        ]
        return {
            each["name"]: {entry["manager"]: entry["fieldsV1"] for entry in each["managedFields"]} for each in stored
        }

    @staticmethod
    def column(report: Json, field: str) -> dict[str, str]:
        return {each["name"]: each[field] for each in report["objects"]}

    def assert_record_is_whole(self, but: bytes | None = None) -> None:
        record = self.record()
        self.assertEqual(record["metadata"]["uid"], self.old_record["metadata"]["uid"])
        old, new = (
            gzip.decompress(b64decode(each["binaryData"]["objects.jsonl.gz"])) for each in (self.old_record, record)
        )
        self.assertEqual(new.splitlines(), [line for line in old.splitlines() if not (but and but in line)])
        events = self.plane.request("GET", "/api/v1/events").expect_ok()["items"]
        self.assertEqual(
            [each["message"] for each in events if each["reason"] in ("RecordRebuilt", "HoldBypassed")], []
        )

    def assert_retired_object_is_gone(self) -> None:
        left = self.plane.request("GET", self.story.config_maps).expect_ok()["items"]
        self.assertEqual([each["metadata"]["name"] for each in left], [f"crdsync-{self.story.name}", "kept"])

    def test_a_hold_stays_until_it_is_accepted(self) -> None:
        self.begin(HOLD)
        spec = self.crd()["spec"]
        ready = {"kept": "Ready", "retired": "Ready", "sample": "Ready"}

        status = self.crdsync(3, "status")
        self.assertEqual(self.column(status, "state"), ready | {HOLD.crd: "Held"})
        self.assertEqual(status["attemptedRevision"], self.second)
        held = next(each for each in status["objects"] if each["name"] == HOLD.crd)
        self.assertIn(".spec.color: field removed, which affects 4 objects", held["message"])

        # Only today's agent records the findings of a hold.
        with agent(HOLD, PROGRAM, self.plane, self.repository, "new-pod"):
            wait_until(lambda: "field-removed" in record_of(HOLD, self.plane)["problems"], "the agent has made a pass")
        self.assertEqual(self.column(self.crdsync(3, "status"), "state"), ready | {HOLD.crd: "Held"})
        self.assert_record_is_whole()

        self.repository.commit({"crds/retired.json": None})
        self.assertEqual(self.column(self.crdsync(3, "apply"), "action")[HOLD.crd], "held")
        self.assertEqual(self.crd()["spec"], spec)
        self.assertEqual(self.stored_values(), VALUES)

        accepted = self.crdsync(0, "apply", "--accept", f"{HOLD.crd}:.spec.color")
        backup = next(each["backup"] for each in accepted["objects"] if each["name"] == HOLD.crd)
        self.assertEqual(self.crd()["spec"]["versions"], HOLD.second["crds/crd.json"]["spec"]["versions"])
        self.assertEqual(self.column(self.crdsync(0, "apply", "--prune"), "action")["retired"], "deleted")
        self.assert_retired_object_is_gone()

        # A write erases the values from etcd, so that only the backup can bring them back.
        for color in COLORS:
            path = f"{HOLD.widgets('v1')}/{color}"
            wait_until(lambda: "color" not in self.plane.request("GET", path).expect_ok()["spec"], "the field is gone")
            self.plane.merge(path, {"metadata": {"labels": {"written": "again"}}}, "team").expect_ok()
        self.assertEqual([name for name, parts in self.stored_values().items() if "color" in parts["spec"]], [])
        self.repository.commit({"crds/crd.json": HOLD.first["crds/crd.json"]})
        self.crdsync(0, "apply")
        command = [PROGRAM, "restore", backup, "--kubeconfig", str(self.plane.folder / "kubeconfig"), "-n", HOLD.name]
        restored = subprocess.run(command, env=bare_environment(), capture_output=True, text=True)
        self.assertEqual(restored.returncode, 0, restored.stdout + restored.stderr)
        self.assertEqual(self.stored_values(), VALUES)

    def test_an_interrupted_migration_is_finished(self) -> None:
        self.begin(MIGRATION)
        versions, managers = stored_versions(MIGRATION, self.plane), self.managers()
        self.assertEqual([versions[name] for name in ("blue", *NOT_REWRITTEN)], ["v2", "v1", "v1"])
        self.assertEqual(self.crd()["status"]["storedVersions"], ["v1", "v2"])
        ready = {"kept": "Ready", "retired": "Ready", "sample": "Ready"}
        self.assertEqual(self.column(self.crdsync(0, "status"), "state"), ready | {MIGRATION.crd: "Pending"})

        # Today's program never sees this object in git, and so knows it only from the old record.
        third = self.repository.commit({"crds/retired.json": None})
        # The killed agent still has the Lease.
        self.crdsync(0, "apply", "--prune")
        self.assertEqual(record_of(MIGRATION, self.plane)["appliedRevision"], third)

        crd = self.crd()
        self.assertEqual(crd["spec"]["versions"], MIGRATION.second["crds/crd.json"]["spec"]["versions"])
        self.assertEqual(crd["status"]["storedVersions"], ["v2"])
        self.assertEqual(stored_versions(MIGRATION, self.plane), dict.fromkeys(VALUES, "v2"))
        self.assertEqual(self.stored_values(), VALUES)
        self.assertEqual(self.managers(), managers)
        entries = [entry for each in self.plane.stored(MIGRATION.group) for entry in each["metadata"]["managedFields"]]
        self.assertEqual({entry["apiVersion"] for entry in entries}, {f"{MIGRATION.group}/v2"})
        self.assert_retired_object_is_gone()
        del ready["retired"]
        self.assertEqual(self.column(self.crdsync(0, "status"), "state"), ready | {MIGRATION.crd: "Ready"})
        self.assertEqual(self.crdsync(0, "diff", "--prune")["verdict"], "unchanged")
        self.assert_record_is_whole(but=b'"retired"')
