"""The release workflow, as far as it can run without GitHub and a container engine, and the version numbers."""

import re
import shutil
import subprocess

from chart_tools import CHART, HELM, ROOT, TOOLS, Json, ToolTest, container_of

WORKFLOW = ROOT / ".github/workflows/release.yaml"
(VERSION,) = re.findall(r"^project\(crdsync VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text(), re.M)


class Version(ToolTest):
    def test_the_chart_and_the_changelog_have_the_projects_version(self) -> None:
        chart = self.yaml(CHART / "Chart.yaml")
        self.assertEqual((chart["version"], chart["appVersion"]), (VERSION, VERSION))
        self.assertEqual(re.findall(r"^## (\S+)", (ROOT / "CHANGELOG.md").read_text(), re.M)[0], VERSION)

    def test_the_examples_and_the_manual_name_the_image_of_that_version(self) -> None:
        for folder, files in (("deploy/examples", "*/*.yaml"), ("docs", "*.md")):
            tags = {
                (tag, str(file.relative_to(ROOT)))
                for file in (ROOT / folder).glob(files)
                for tag in re.findall(r"(?:newTag: |/crdsync:)(\d[.\d]*\d)", file.read_text())
            }
            self.assertTrue(tags, folder)
            self.assertEqual([entry for entry in tags if entry[0] != VERSION], [])


class Workflow(ToolTest):
    def setUp(self) -> None:
        super().setUp()
        self.workflow = self.yaml(WORKFLOW)
        self.jobs: Json = self.workflow["jobs"]
        shutil.copytree(CHART, self.scratch / "deploy/chart")
        for file in ("CMakeLists.txt", "CHANGELOG.md", "LICENSE"):
            shutil.copy(ROOT / file, self.scratch)
        self.outputs = self.scratch / "outputs"
        self.environment |= {
            "PATH": f"{HELM.parent}:{self.environment['PATH']}",
            "GITHUB_OUTPUT": str(self.outputs),
            "GITHUB_SERVER_URL": "https://git.example.com",
            "GITHUB_REPOSITORY": "shop/crdsync",
        }

    def step(self, job: str, identifier: str, **variables: str) -> subprocess.CompletedProcess[str]:
        """Runs a step as GitHub runs one with `shell: bash`."""
        (step,) = [step for step in self.jobs[job]["steps"] if step.get("id") == identifier]
        self.assertEqual({name for name in variables if not name.startswith("GITHUB_")}, set(step.get("env", {})))
        self.environment |= variables
        return self.attempt("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"])

    def assert_fails(self, result: subprocess.CompletedProcess[str], message: str) -> None:
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stdout, f"^::error::.*{message}")
        self.assertFalse(self.outputs.exists())

    def test_actionlint_passes(self) -> None:
        self.assertEqual(self.output(TOOLS / "test/bin/actionlint", WORKFLOW), "")

    def test_only_the_jobs_that_publish_may_write_and_they_check_nothing_out(self) -> None:
        self.assertEqual(self.workflow["permissions"], {})
        writers = {"push": {"packages": "write"}, "release": {"contents": "write"}}
        for name, job in self.jobs.items():
            self.assertEqual(job["permissions"], writers.get(name, {"contents": "read"}), name)
            self.assertEqual("secrets." in str(job), name == "push", name)
            checkouts = [step["with"] for step in job["steps"] if step.get("uses", "").startswith("actions/checkout@")]
            self.assertEqual(checkouts, [] if name in writers else [{"persist-credentials": False}], name)
            for step in job["steps"]:
                self.assertNotIn("${{", step.get("run", ""), "a value reaches a script only as a variable")
        self.assertCountEqual(self.jobs["push"]["needs"], self.jobs.keys() - writers.keys())
        self.assertIn("push", self.jobs["release"]["needs"])

    def test_the_tag_of_this_version_passes(self) -> None:
        self.assertEqual(self.step("check", "version", GITHUB_REF_NAME=f"v{VERSION}").returncode, 0)
        self.assertEqual(self.outputs.read_text(), f"version={VERSION}\n")

    def test_another_tag_fails(self) -> None:
        for tag in ("v99.0.0", VERSION, f"v{VERSION}-rc1", "v*"):
            self.assert_fails(self.step("check", "version", GITHUB_REF_NAME=tag), "CMakeLists.txt")

    def test_a_file_that_was_not_bumped_fails(self) -> None:
        for name, before, message in (
            ("CMakeLists.txt", "crdsync VERSION ", "CMakeLists.txt"),
            ("deploy/chart/Chart.yaml", "\nversion: ", "chart's version"),
            ("deploy/chart/Chart.yaml", "\nappVersion: ", "chart's appVersion"),
            ("CHANGELOG.md", "\n## ", "CHANGELOG.md"),
        ):
            file = self.scratch / name
            file.write_text(file.read_text().replace(before + VERSION, before + "0.0.1"))
            self.assert_fails(self.step("check", "version", GITHUB_REF_NAME=f"v{VERSION}"), f'{message} is "0.0.1"')
            shutil.copy(ROOT / name, file)

    def test_the_registry_comes_from_variables(self) -> None:
        good = {"REGISTRY": "registry.example.com:5000", "REGISTRY_PATH": "Shop", "REGISTRY_USERNAME": "bot"}
        for name, value in (("REGISTRY", ""), ("REGISTRY", "https://registry.example.com"), ("REGISTRY_USERNAME", "")):
            self.assert_fails(self.step("check", "registry", **good | {name: value}), f"variable {name} ")
        self.assertEqual(self.step("check", "registry", **good).returncode, 0)
        self.assertEqual(self.outputs.read_text(), "prefix=registry.example.com:5000/shop\n")

    def test_the_packaged_chart_names_the_published_image_and_the_notes_are_this_releases(self) -> None:
        notes = "See [a](docs/a.md#b) and [c](https://example.com).\n### Upgrading\n"
        changelog = f"# Changelog\n\n## {VERSION}\n{notes}## 0.0.1\nOld.\n"
        (self.scratch / "CHANGELOG.md").write_text(changelog)
        result = self.step("chart", "package", PREFIX="registry.example.com/shop", VERSION=VERSION)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        values = "guard.enabled=true,alerts.enabled=true"
        objects = self.objects(self.output(HELM, "template", f"dist/crdsync-{VERSION}.tgz", "--set", values))
        image = container_of(objects["Deployment/crdsync-guard"])["image"]
        self.assertEqual(image, f"registry.example.com/shop/crdsync:{VERSION}")
        self.assertIn("PrometheusRule/crdsync-guard", objects)
        self.assertEqual(
            (self.scratch / "dist/notes.md").read_text(),
            notes.replace("(docs/", f"(https://git.example.com/shop/crdsync/blob/v{VERSION}/docs/"),
        )
