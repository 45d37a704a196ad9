"""Runs the steps of action.yml and of the examples for GitHub and GitLab, as their runners would."""

import base64
import hashlib
import io
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import textwrap
import unittest
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ci_forge import BOT, Comment, forge
from ci_repository import Json, Repository, bare_environment, config_map, crd_version, widget, widget_crd

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests" / "histories"))
from control_plane import ControlPlane, control_plane  # noqa: E402

PROGRAM = os.environ["PROGRAM_UNDER_TEST"]
WORKFLOW = ROOT / "examples/github/crdsync-diff.yaml"
NO_CLUSTER = "**No cluster was checked.**"
plane: ControlPlane


def crd_with(*fields: str) -> dict[str, Json]:
    return {
        "crds/widgets.json": widget_crd("example.com", crd_version("v1", dict.fromkeys(fields, {"type": "string"})))
    }


# The one live Widget has a color and no shape.
APPLIED = crd_with("color", "shape")
ADDS_A_FIELD = crd_with("color", "shape", "weight")
REMOVES_A_USED_FIELD = crd_with("shape")
REMOVES_AN_UNUSED_FIELD = crd_with("color")


def setUpModule() -> None:
    global plane
    plane = unittest.enterModuleContext(control_plane())
    plane.request("POST", "/api/v1/namespaces", {"metadata": {"name": "crdsync-system"}}).expect_ok()
    command = [PROGRAM, "apply", "-f", "-", "-n", "crdsync-system", "--name", "shop"]
    environment = bare_environment() | {"KUBECONFIG": str(plane.folder / "kubeconfig")}
    subprocess.run(
        command, input=json.dumps(*APPLIED.values()).encode(), env=environment, capture_output=True, check=True
    )
    blue = widget("example.com/v1", "blue", spec={"color": "blue"})
    plane.request("POST", "/apis/example.com/v1/namespaces/default/widgets", blue).expect_ok()


def kubeconfig(token: str = "") -> str:
    authority = base64.b64encode((plane.folder / "ca.crt").read_bytes()).decode()
    text = (plane.folder / "kubeconfig").read_text().replace(plane.token, token or plane.token)
    return text.replace("certificate-authority: ca.crt", f"certificate-authority-data: {authority}")


@cache
def read_yaml(path: Path) -> Json:
    """The program reads YAML only as manifests, so the file becomes a field of one."""
    manifest = "apiVersion: v1\nkind: File\nmetadata: {name: file}\ncontent:\n" + textwrap.indent(
        path.read_text(), "  "
    )
    command = [PROGRAM, "render", "-f", "-", "-o", "json"]
    result = subprocess.run(command, input=manifest.encode(), env=bare_environment(), capture_output=True, check=True)
    content: Json = json.loads(result.stdout)[0]["content"]
    return content


def expand(text: str, context: dict[str, str]) -> str:
    return re.sub(r"\$\{\{ (\S+) \}\}", lambda match: context[match[1]], text)


def run_script(script: str, folder: Path, environment: dict[str, str]) -> subprocess.CompletedProcess[str]:
    command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
    return subprocess.run(
        command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=100
    )


class ForgeTest(unittest.TestCase):
    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.forge = self.enterContext(forge(self.scratch))
        self.repository = Repository(self.scratch / "shop/config")
        self.repository.commit(APPLIED)
        self.repository.git("branch", "change")
        self.bin = self.new_folder()
        self.environment = bare_environment() | {"PATH": f"{self.bin}:{os.environ['PATH']}"}

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def install(self, name: str, script: str) -> None:
        (self.bin / name).write_text(script)
        (self.bin / name).chmod(0o755)

    def push(self, files: dict[str, Json], branch: str = "change") -> str:
        self.repository.git("checkout", branch)
        return self.repository.commit(files)

    def merge(self) -> str:
        """As the forge merges a request in advance, outside every branch."""
        self.repository.git("checkout", "--detach", "main")
        self.repository.git("merge", "--no-ff", "--no-edit", "change")
        self.repository.git("update-ref", "refs/pull/5/merge", "HEAD")
        return self.repository.git("rev-parse", "HEAD")

    def diverge(self) -> None:
        """The branch alone would bring the CRD back without a field in use. Merged, it only adds a ConfigMap."""
        self.push(REMOVES_A_USED_FIELD, "main")
        self.repository.git("branch", "--force", "change")
        self.push(APPLIED | {"crds/from-main.json": config_map("from-main")}, "main")
        self.push({"crds/from-branch.json": config_map("from-branch")})

    def only_comment(self) -> str:
        self.assertEqual(len(self.forge.comments), 1)
        return self.forge.comments[0].body


@dataclass
class StepResult:
    log: str
    summary: str
    outputs: dict[str, str]


# Maps the volumes back to the runner's paths, and runs the program where Docker would run the image.
DOCKER = f"""#!{sys.executable}
import argparse, os, sys
parser = argparse.ArgumentParser()
for flag in ("--user", "--network", "--env", "--volume", "--workdir"):
    parser.add_argument(flag, action="append")
parser.add_argument("--rm", action="store_true")
split = sys.argv.index("--")
options = parser.parse_args(sys.argv[2:split])
image, *arguments = sys.argv[split + 1:]
if image != "registry.example.com/crdsync:1":
    sys.exit("no such image")
paths = {{inside: outside for outside, inside, _ in (volume.split(":") for volume in options.volume)}}
assert all(each in paths for each in arguments if each.startswith("/")), "a path is not mounted"
os.chdir(paths[options.workdir[0]])
os.execv({PROGRAM!r}, ["crdsync", *(paths.get(each, each) for each in arguments)])
"""


class GitHubAction(ForgeTest):
    def act(self, verdict: str, inputs: dict[str, str] | None = None, **variables: str) -> StepResult:
        """Runs the example workflow's use of the action with further inputs, and expects the verdict."""
        action, (use,) = read_yaml(ROOT / "action.yml"), read_yaml(WORKFLOW)["jobs"]["diff"]["steps"]
        context = {
            "github.token": "workflow-token",
            "github.action_repository": use["uses"].split("@")[0],
            "secrets.KUBECONFIG_READ_ONLY": kubeconfig(),
            "vars.CRDSYNC_IMAGE": "",
        }
        given = (
            {name: expand(value, context) for name, value in use["with"].items()}
            | {"program": PROGRAM}
            | (inputs or {})
        )
        self.assertLessEqual(given.keys(), action["inputs"].keys())
        for name, declared in action["inputs"].items():
            context[f"inputs.{name}"] = given.get(name, expand(declared["default"], context))

        files, temporary, workspace = self.new_folder(), self.new_folder(), self.new_folder()
        event = {"pull_request": {"number": 5}, "merge_group": {"base_sha": self.repository.git("rev-parse", "main")}}
        (files / "event").write_text(json.dumps(event))
        runner = {
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_API_URL": f"{self.forge.url}/api/v3",
            "GITHUB_EVENT_NAME": "pull_request",
            "GITHUB_EVENT_PATH": str(files / "event"),
            "GITHUB_GRAPHQL_URL": f"{self.forge.url}/api/graphql",
            "GITHUB_JOB": "diff",
            "GITHUB_OUTPUT": str(files / "output"),
            "GITHUB_REPOSITORY": "shop/config",
            "GITHUB_SERVER_URL": self.forge.url,
            "GITHUB_SHA": self.merge(),
            "GITHUB_STEP_SUMMARY": str(files / "summary"),
            "GITHUB_WORKFLOW_REF": "shop/config/.github/workflows/diff.yaml@refs/pull/5/merge",
            "RUNNER_TEMP": str(temporary),
        }
        (step,) = action["runs"]["steps"]
        self.assertNotIn("${{", step["run"])
        step_variables = {name: expand(value, context) for name, value in step["env"].items()}
        result = run_script(step["run"], workspace, self.environment | runner | variables | step_variables)

        self.assertTrue((files / "output").exists(), result.stdout)
        for line in (files / "output").read_text().splitlines():
            name, value = line.split("=")
            context[f"steps.{step['id']}.outputs.{name}"] = value
        outputs = {name: expand(output["value"], context) for name, output in action["outputs"].items()}
        self.assertEqual(outputs["verdict"], verdict, result.stdout)
        self.assertEqual(result.returncode != 0, verdict in ("held", "error"), result.stdout)
        self.assertEqual([*temporary.iterdir(), *workspace.iterdir()], [])
        self.assertNotIn(plane.token, result.stdout)
        return StepResult(result.stdout, (files / "summary").read_text(), outputs)

    def test_the_example_passes_actionlint_with_this_action(self) -> None:
        project = Repository(self.scratch / "linted").folder
        (project / ".github/workflows").mkdir(parents=True)
        (project / ".github/workflows/diff.yaml").write_text(re.sub(r"uses: \S+", "uses: ./", WORKFLOW.read_text()))
        shutil.copy(ROOT / "action.yml", project)
        actionlint = Path(os.environ["CRDSYNC_TOOLS"]) / "test/bin/actionlint"
        result = subprocess.run([actionlint], cwd=project, capture_output=True, text=True)
        self.assertEqual((result.returncode, result.stdout + result.stderr), (0, ""))

    def test_one_comment_follows_each_verdict(self) -> None:
        accept = {"flags": "\n--affected=1\r\n  --accept widgets.example.com:.spec.color\n"}
        steps: list[tuple[str, dict[str, Json], dict[str, str], str]] = [
            ("unchanged", APPLIED, {}, "no changes"),
            ("safe", ADDS_A_FIELD, {}, "safe to apply"),
            ("held", REMOVES_A_USED_FIELD, {}, "default/blue"),
            ("warning", REMOVES_A_USED_FIELD, accept, "accepted"),
            ("error", {"crds/broken.json": {"kind": "Widget"}}, {}, "crds/broken.json"),
        ]
        for verdict, files, inputs, phrase in steps:
            with self.subTest(verdict):
                self.push(files)
                result = self.act(verdict, inputs)
                self.assertIn(phrase, result.summary)
                self.assertNotIn(NO_CLUSTER, result.summary)
                self.assertEqual(result.outputs["compared-with"], "cluster")
                self.assertEqual(self.only_comment().partition("\n")[2], result.summary)

    def test_it_judges_the_merged_result(self) -> None:
        self.diverge()
        summary = self.act("safe").summary
        self.assertIn("from-main", summary)
        self.assertIn("from-branch", summary)
        # The base is the branch as it is now, not as it was when the pull request left it.
        for event in ("pull_request", "merge_group"):
            self.forge.comments.clear()
            summary = self.act("safe", {"kubeconfig": ""}, GITHUB_EVENT_NAME=event).summary
            self.assertNotIn("from-main", summary)
            self.assertIn("from-branch", summary)
            self.assertEqual(len(self.forge.comments), event == "pull_request")

    def test_it_refuses_to_judge_what_is_not_the_merged_result(self) -> None:
        head = self.push(ADDS_A_FIELD)
        self.assertIn("has no merged result", self.act("error", GITHUB_EVENT_NAME="pull_request_target").summary)
        self.assertIn("is not a merge", self.act("error", GITHUB_SHA=head).summary)
        self.assertIn("could not be fetched", self.act("error", {"token": "expired"}).summary)

    def test_it_edits_only_its_own_comment_on_any_page(self) -> None:
        self.push(ADDS_A_FIELD)
        self.act("safe")
        own = self.only_comment()
        others = [("visitor", own), (BOT, "> " + own), *[(BOT, "Coverage is up")] * 198]
        self.forge.comments[:] = [Comment(*each) for each in [*others, (BOT, own), (BOT, "The last comment")]]
        self.push(REMOVES_A_USED_FIELD)
        self.act("held")
        self.assertIn("would be held", self.forge.comments.pop(200).body)
        self.assertEqual(self.forge.comments, [Comment(*each) for each in [*others, (BOT, "The last comment")]])

    def test_each_use_has_a_comment_of_its_own(self) -> None:
        self.push(ADDS_A_FIELD)
        self.act("safe")
        self.act("safe", GITHUB_WORKFLOW_REF="shop/config/.github/workflows/other.yaml@refs/pull/5/merge")
        self.act("safe", {"marker": "prod"})
        self.act("safe", {"marker": "prod", "token": "personal-token"})
        self.push(REMOVES_A_USED_FIELD)
        self.act("held", {"marker": "prod", "token": "personal-token"}, GITHUB_JOB="renamed")
        held = [(each.author, "would be held" in each.body) for each in self.forge.comments]
        self.assertEqual(held, [(BOT, False)] * 3 + [("robin", True)])

    def test_without_credentials_it_compares_with_the_base_and_says_so(self) -> None:
        self.push(REMOVES_AN_UNUSED_FIELD)
        # A kubeconfig that happens to be on the runner is not the workflow's choice.
        inputs = {"kubeconfig": "", "flags": "--contexts a,b\n--prune"}
        result = self.act("held", inputs, KUBECONFIG=str(plane.folder / "kubeconfig"))
        self.assertEqual(result.outputs["compared-with"], "base")
        self.assertIn(NO_CLUSTER, self.only_comment())
        self.assertIn(".spec.shape", self.only_comment())

    def test_the_base_may_lack_the_folder(self) -> None:
        self.push({"new/crds/one.json": config_map("newcomer")})
        self.assertIn("newcomer", self.act("warning", {"kubeconfig": "", "path": "./new/crds/"}).summary)
        self.assertIn("no such file or folder", self.act("error", {"kubeconfig": "", "path": "mistyped"}).summary)

    def test_a_moved_folder_needs_a_cluster(self) -> None:
        self.repository.git("checkout", "change")
        self.repository.commit({"crds/widgets.json": None, "apis/widgets.json": REMOVES_A_USED_FIELD["crds/widgets.json"]})
        self.assertIn("moves manifests", self.act("error", {"kubeconfig": "", "path": "apis"}).summary)
        self.act("held", {"path": "apis"})

    def test_a_changed_values_file_needs_a_cluster(self) -> None:
        self.push({"prod.json": {"color": False}})
        for flag in ("--values prod.json", "--values=./prod.json"):
            self.assertIn("--values", self.act("error", {"kubeconfig": "", "flags": flag}).summary)

    def test_credentials_that_fail_are_an_error(self) -> None:
        self.push(ADDS_A_FIELD)
        for inputs in (
            {"kubeconfig": kubeconfig("expired"), "flags": "--timeout 1s"},
            {"kubeconfig": " "},
            {"kubeconfig": "", "kubeconfig-file": "missing"},
        ):
            self.assertEqual(self.act("error", inputs).outputs["compared-with"], "cluster")
            self.assertIn("❌", self.only_comment())
            self.assertNotIn(NO_CLUSTER, self.only_comment())

    def test_it_takes_a_kubeconfig_file_with_several_contexts(self) -> None:
        self.push(ADDS_A_FIELD)
        inputs = {
            "kubeconfig": "",
            "kubeconfig-file": str(plane.folder / "kubeconfig"),
            "flags": "--contexts throwaway",
        }
        self.assertIn("the worst of 1 cluster", self.act("safe", inputs).summary)

    def test_the_result_shows_when_no_comment_can_be_written(self) -> None:
        self.push(REMOVES_A_USED_FIELD)
        fork = self.act("held", {"token": "read-only-token", "kubeconfig": ""})
        self.push(ADDS_A_FIELD)
        self.forge.refuses_to_list = True
        limited = self.act("safe")
        for result, phrase in ((fork, ".spec.color"), (limited, "safe to apply")):
            self.assertIn(phrase, result.summary)
            self.assertIn(result.summary, result.log)
            self.assertIn("::warning title=crdsync::The comment could not be written", result.log)
        self.assertEqual(self.forge.comments, [])

    def test_a_long_report_is_cut_to_fit(self) -> None:
        self.push({"crds/long.json": config_map("long")}, "main")
        self.repository.git("branch", "--force", "change")
        self.push({"crds/long.json": config_map("long") | {"data": {f"key{n}": "``` é" for n in range(5000)}}})
        summary = self.act("safe", {"kubeconfig": ""}).summary
        comment = self.only_comment()
        self.assertGreater(len((comment.splitlines()[0] + summary).encode()), 65_536)
        self.assertLessEqual(len(comment.encode()), 65_536)
        self.assertGreater(len(comment.encode()), 64_000)
        self.assertIn(NO_CLUSTER, comment)
        self.assertTrue(
            comment.endswith("\n````\n\n</details>\n\n_Cut to fit this comment. The job summary has the rest._\n")
        )

    def test_inputs_and_reports_are_only_data(self) -> None:
        odd = "my crds/$(echo x) `echo y`; *"
        self.push({f"{odd}/a.json": config_map("shown"), f"{odd}/b c.json": config_map("hidden")})
        result = self.act("safe", {"path": odd, "flags": "--exclude b c.json\n-o json", "marker": "a --> b"})
        self.assertIn("shown", result.summary)
        self.assertNotIn("hidden", result.summary)
        self.assertRegex(self.only_comment(), r"\A<!-- crdsync-diff \w+ -->\n###")
        self.assertNotIn("shown", re.sub(r"(?s)::stop-commands::(\w+)\n.*?\n::\1::\n", "", result.log))

    def test_it_runs_an_image(self) -> None:
        self.install("docker", DOCKER)
        self.push(REMOVES_A_USED_FIELD)
        self.assertIn(
            "default/blue", self.act("held", {"program": "", "image": "registry.example.com/crdsync:1"}).summary
        )
        # Exit code 1 with no report is no safe change, and the earlier comment is not left standing.
        self.assertIn("no such image", self.act("error", {"program": "", "image": "mistyped"}).log)
        self.assertIn("the check did not run", self.only_comment())

    def publish_release(self, script: str, padding: bytes = b"") -> None:
        """Under the name that the release workflow would give an archive for this system."""
        version = read_yaml(WORKFLOW)["jobs"]["diff"]["steps"][0]["uses"].split("@v")[1]
        (naming,) = re.findall(r"(?m)^ *name=(crdsync-.*)$", (ROOT / ".github/workflows/release.yaml").read_text())
        system = platform.freedesktop_os_release()
        variables = {"VERSION": version, "DEBIAN": system.get("VERSION_ID", "")}
        name = run_script(f"printf %s {naming}", ROOT, self.environment | variables).stdout.replace(
            "debian", system["ID"]
        )
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w:gz") as tar:
            entry = tarfile.TarInfo(f"{name}/bin/crdsync")
            entry.mode, entry.size = 0o755, len(script.encode())
            tar.addfile(entry, io.BytesIO(script.encode()))
        release, digest = f"/your-org/crdsync/releases/download/v{version}", hashlib.sha256(archive.getvalue())
        self.forge.downloads[f"{release}/SHA256SUMS"] = f"{digest.hexdigest()}  {name}.tar.gz\n".encode()
        self.forge.downloads[f"{release}/{name}.tar.gz"] = archive.getvalue() + padding

    def test_it_downloads_the_archive_of_its_own_release(self) -> None:
        self.push(ADDS_A_FIELD)
        self.assertIn("could not be downloaded", self.act("error", {"program": ""}).summary)
        self.publish_release("#!/bin/sh\n", padding=b"\0")
        self.assertIn("is damaged", self.act("error", {"program": ""}).summary)
        self.publish_release("#!/bin/sh\nexit 127\n")
        self.assertIn("does not run on this runner", self.act("error", {"program": ""}).summary)
        self.publish_release(f'#!/bin/sh\n[ -z "$INPUT_TOKEN$INPUT_KUBECONFIG" ] && exec "{PROGRAM}" "$@"\n')
        self.assertIn("safe to apply", self.act("safe", {"program": ""}).summary)


class GitLabPipeline(ForgeTest):
    def pipeline(self, merged_result: bool = False, project: str = "shop/config", **variables: str) -> dict[str, str]:
        """Runs each job in a fresh clone with the artifacts of the jobs it needs. Returns the logs of those that fail."""
        definition = read_yaml(ROOT / "examples/gitlab/crdsync-diff.yaml")
        (self.scratch / "kubeconfig").write_text(kubeconfig())
        source = self.scratch / project
        commit = (
            self.merge()
            if merged_result
            else run_script("git rev-parse change", source, self.environment).stdout.strip()
        )
        runner = {
            "CI_API_V4_URL": f"{self.forge.url}/api/v4",
            "CI_COMMIT_SHA": commit,
            "CI_MERGE_REQUEST_EVENT_TYPE": "merged_result" if merged_result else "detached",
            "CI_MERGE_REQUEST_IID": "5",
            "CI_MERGE_REQUEST_PROJECT_ID": "7",
            "CI_MERGE_REQUEST_PROJECT_PATH": "shop/config",
            "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
            "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": self.repository.git("rev-parse", "main") if merged_result else "",
            "CI_PROJECT_PATH": project,
            "CI_REPOSITORY_URL": f"{self.forge.url}/{project}.git".replace("//", "//gitlab-ci-token:job-token@"),
            "COMMENT_TOKEN": "project-token",
            "KUBECONFIG": str(self.scratch / "kubeconfig"),
        }
        # The crdsync image has no git, curl or Python.
        image = self.new_folder()
        (image / "crdsync").symlink_to(PROGRAM)
        for name in ("bash", "cat", "grep", "sed", "tr"):
            (image / name).symlink_to(str(shutil.which(name)))

        waiting = {name: job for name, job in definition.items() if not name.startswith(".")}
        artifacts: dict[str, list[Path]] = {}
        passed: set[str] = set()
        failed: dict[str, str] = {}
        while waiting:
            name = next(name for name, job in waiting.items() if waiting.keys().isdisjoint(job.get("needs", [])))
            job = waiting.pop(name)
            if job.get("when") != "always" and not passed.issuperset(job.get("needs", [])):
                continue
            clone = self.new_folder()
            settings = definition[job["extends"]]["variables"] | job.get("variables", {})
            environment = (
                self.environment | runner | settings | variables | {"CI_JOB_NAME": name, "CI_PROJECT_DIR": str(clone)}
            )
            depth = "" if settings.get("GIT_DEPTH") == "0" else "--depth=1"
            checkout = f'git init && git fetch {depth} "$CI_REPOSITORY_URL" {commit} && git checkout {commit}'
            run_script(checkout, clone, environment).check_returncode()
            for path in (path for need in job.get("needs", []) for path in artifacts.get(need, [])):
                shutil.move(path, clone)
            if "CRDSYNC_IMAGE" in str(job["image"]):
                environment["PATH"] = str(image)
            result = run_script("\n".join(job["script"]), clone, environment)
            if result.returncode == 0:
                passed.add(name)
            else:
                failed[name] = result.stdout
            if "artifacts" in job and (name in passed or job["artifacts"].get("when") == "always"):
                artifacts[name] = [clone / path for path in job["artifacts"]["paths"]]
        return failed

    def test_it_judges_the_merged_result_in_both_kinds_of_pipeline(self) -> None:
        self.diverge()
        for merged_result in (False, True):
            self.forge.comments.clear()
            self.assertEqual(self.pipeline(merged_result), {})
            for phrase in ("safe to apply", "from-main", "from-branch"):
                self.assertIn(phrase, self.only_comment())
            self.assertEqual(self.pipeline(merged_result, KUBECONFIG=""), {})
            self.assertIn(NO_CLUSTER, self.only_comment())
            self.assertIn("from-branch", self.only_comment())
            self.assertNotIn("from-main", self.only_comment())

    def test_it_edits_only_its_own_note_on_any_page(self) -> None:
        self.push(ADDS_A_FIELD)
        self.assertEqual(self.pipeline(), {})
        own, bot = self.only_comment(), self.forge.comments[0].author
        others = [("visitor", own), (bot, "> " + own), *[(bot, "Coverage is up")] * 198]
        self.forge.comments[:] = [Comment(*each) for each in [*others, (bot, own), *others]]
        self.push(REMOVES_A_USED_FIELD)
        self.assertEqual(list(self.pipeline()), ["crdsync-diff"])
        self.assertIn("default/blue", self.forge.comments.pop(200).body)
        self.assertEqual(self.forge.comments, [Comment(*each) for each in others * 2])

    def test_a_merge_conflict_is_a_clear_failure(self) -> None:
        self.push(ADDS_A_FIELD)
        self.push(crd_with("color", "shape", "width"), "main")
        failed = self.pipeline()
        self.assertEqual(list(failed), ["crdsync-diff"])
        for text in (failed["crdsync-diff"], self.only_comment()):
            self.assertIn("merge conflict", text)
            self.assertIn("crds/widgets.json", text)

    def test_a_fork_is_merged_into_the_target_project_and_needs_no_secret(self) -> None:
        self.push(REMOVES_A_USED_FIELD)
        shutil.copytree(self.repository.folder, self.scratch / "visitor/config")
        self.push(REMOVES_A_USED_FIELD, "main")
        # Against the fork's own main, the branch would be a breaking change.
        failed = self.pipeline(project="visitor/config", KUBECONFIG="", COMMENT_TOKEN="")
        self.assertEqual(list(failed), ["crdsync-note"])
        self.assertIn("The report is in the log of crdsync-diff", failed["crdsync-note"])

    def test_a_changed_values_file_needs_a_cluster(self) -> None:
        self.push({"prod.json": {"color": False}})
        self.assertIn("only with a KUBECONFIG", self.pipeline(KUBECONFIG="", CRDSYNC_VALUES="a.json, ./prod.json")["crdsync-diff"])

    def test_a_failure_replaces_the_earlier_note(self) -> None:
        self.push(ADDS_A_FIELD)
        self.assertEqual(list(self.pipeline(KUBECONFIG="missing")), ["crdsync-diff"])
        self.assertIn("this would fail", self.only_comment())
        self.assertEqual(list(self.pipeline(CI_MERGE_REQUEST_TARGET_BRANCH_NAME="deleted")), ["crdsync-prepare"])
        self.assertIn("the check did not run", self.only_comment())
