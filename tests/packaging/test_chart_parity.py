"""The chart installs what the kustomize manifests install. Whole objects are compared, apart from these differences:

1. Every object has labels that name its part, the release and the chart.
2. The agent's objects are named after the release, and its ClusterRole after the namespace too.
3. The agent's settings are variables of its container, not a ConfigMap.
4. The agent has a Service.
5. The git Secret is mounted only if it is named, and is then required.
6. The containers state the pull policy that is their default.
7. A guard that only warns has the failure policy Ignore.
"""

import json
import shutil

from chart_tools import CHART, IMAGE, REPO, ROOT, TOOLS, Json, ToolTest, container_of, pod_of

RELEASE_LABELS = ["helm.sh/chart", *(f"app.kubernetes.io/{key}" for key in ("instance", "managed-by", "version"))]
NAME_LABEL = "app.kubernetes.io/name"

AGENT = {"repo": REPO, "ref": "main", "path": "crds", "name": "shop"}
SETTINGS = [f"CRDSYNC_REPO={REPO}", "CRDSYNC_REF=main", "CRDSYNC_PATH=crds", "CRDSYNC_NAME=shop"]


def sort_variables(deployment: Json) -> None:
    container_of(deployment).get("env", []).sort(key=lambda variable: variable["name"])


class Parity(ToolTest):
    def setUp(self) -> None:
        super().setUp()
        shutil.copytree(ROOT / "deploy", self.scratch / "deploy")

    def kustomize(self, base: str, *components: str, **fields: object) -> dict[str, Json]:
        overlay = self.scratch / "overlay"
        overlay.mkdir()
        version = self.yaml(CHART / "Chart.yaml")["appVersion"]
        kustomization = {
            "resources": [f"../deploy/{base}"],
            "components": [f"../deploy/components/{component}" for component in components],
            "images": [{"name": "crdsync", "newName": IMAGE["repository"], "newTag": version}],
        }
        (overlay / "kustomization.yaml").write_text(json.dumps(kustomization | fields))
        return self.objects(self.output(TOOLS / "test/bin/kustomize", "build", overlay))

    def kustomized_agent(self, settings: list[str], *components: str) -> dict[str, Json]:
        generator = {"name": "crdsync-settings", "behavior": "merge", "literals": SETTINGS + settings}
        objects = self.kustomize("agent", *components, configMapGenerator=[generator])
        deployment = objects["Deployment/crdsync"]
        (source,) = container_of(deployment).pop("envFrom")
        data = objects.pop("ConfigMap/" + source["configMapRef"]["name"])["data"]
        container_of(deployment)["env"] += [{"name": name, "value": value} for name, value in data.items()]
        sort_variables(deployment)
        if any(setting.startswith("CRDSYNC_GIT_") for setting in settings):
            del pod_of(deployment)["volumes"][1]["secret"]["optional"]
        else:
            for mounts in (pod_of(deployment)["volumes"], container_of(deployment)["volumeMounts"]):
                mounts[:] = [mount for mount in mounts if mount["name"] != "crdsync-git"]
        return objects

    def charted_agent(self, **values: object) -> dict[str, Json]:
        objects = self.template({"agent": AGENT | values})
        del objects["Service/crdsync-agent"]
        for kind in ("ClusterRole", "ClusterRoleBinding"):
            item = objects[f"{kind}/crdsync-agent"] = objects.pop(f"{kind}/crdsync-agent:crdsync-system:crdsync")
            item["metadata"]["name"] = "crdsync-agent"
        objects["ClusterRoleBinding/crdsync-agent"]["roleRef"]["name"] = "crdsync-agent"
        for kind in ("ServiceAccount", "Deployment"):
            item = objects[f"{kind}/crdsync"] = objects.pop(f"{kind}/crdsync-agent")
            item["metadata"]["name"] = "crdsync"
        for kind in ("RoleBinding", "ClusterRoleBinding"):
            (subject,) = objects[f"{kind}/crdsync-agent"]["subjects"]
            self.assertEqual(subject["name"], "crdsync-agent")
            subject["name"] = "crdsync"
        deployment = objects["Deployment/crdsync"]
        self.assertEqual(pod_of(deployment)["serviceAccountName"], "crdsync-agent")
        pod_of(deployment)["serviceAccountName"] = "crdsync"
        spec = deployment["spec"]
        for labels in (spec["selector"]["matchLabels"], spec["template"]["metadata"]["labels"]):
            del labels["app.kubernetes.io/instance"]
        sort_variables(deployment)
        return objects

    def assert_same(self, charted: dict[str, Json], kustomized: dict[str, Json]) -> None:
        self.assertEqual(sorted(charted), sorted(kustomized))
        for key, item in charted.items():
            labels = item["metadata"]["labels"]
            for label in RELEASE_LABELS:
                del labels[label]
            kustomized[key]["metadata"].setdefault("labels", {NAME_LABEL: labels[NAME_LABEL]})
            if item["kind"] == "Deployment":
                self.assertEqual(container_of(item).pop("imagePullPolicy"), "IfNotPresent")
            self.assertEqual(item, kustomized[key], key)

    def test_agent(self) -> None:
        self.assert_same(self.charted_agent(), self.kustomized_agent([]))

    def test_agent_with_api_groups_and_a_token(self) -> None:
        git = {"secretName": "crdsync-git", "username": "bot", "tokenKey": "token", "caKey": "ca.crt"}
        settings = [
            "CRDSYNC_GIT_USERNAME=bot",
            "CRDSYNC_GIT_TOKEN_FILE=/etc/crdsync/git/token",
            "CRDSYNC_GIT_CA_FILE=/etc/crdsync/git/ca.crt",
        ]
        self.assert_same(
            self.charted_agent(apiGroups=["example.com"], git=git), self.kustomized_agent(settings, "api-groups")
        )

    def test_agent_that_prunes_over_ssh(self) -> None:
        # docs/deploy.md has the user add this verb, to prune objects of their own kinds.
        groups = self.scratch / "deploy/components/api-groups/kustomization.yaml"
        groups.write_text(groups.read_text().replace("create, patch]", "create, patch, delete]"))
        git = {"secretName": "crdsync-git", "sshKey": "identity", "knownHostsKey": "known_hosts"}
        settings = [
            "CRDSYNC_PRUNE=true",
            "CRDSYNC_GIT_SSH_KEY=/etc/crdsync/git/identity",
            "CRDSYNC_GIT_KNOWN_HOSTS=/etc/crdsync/git/known_hosts",
        ]
        self.assert_same(
            self.charted_agent(apiGroups=["example.com"], prune=True, git=git),
            self.kustomized_agent(settings, "api-groups", "prune"),
        )

    def test_guard(self) -> None:
        self.assert_same(self.template({"guard": {"enabled": True}}), self.kustomize("guard"))

    def test_guard_under_another_release_name(self) -> None:
        self.assert_same(self.template({"guard": {"enabled": True}}, "platform"), self.kustomize("guard"))

    def test_guard_with_cert_manager(self) -> None:
        self.assert_same(
            self.template({"guard": {"enabled": True, "certManager": {"enabled": True}}}),
            self.kustomize("guard", "cert-manager"),
        )

    def test_guard_that_only_warns_and_reads_one_group(self) -> None:
        edits = {
            "Deployment": {"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": "--warn-only"},
            "ValidatingWebhookConfiguration": {"op": "replace", "path": "/webhooks/0/failurePolicy", "value": "Ignore"},
            "ClusterRole": {"op": "replace", "path": "/rules/0/apiGroups", "value": ["example.com"]},
        }
        patches = [{"target": {"kind": kind}, "patch": json.dumps([edit])} for kind, edit in edits.items()]
        self.assert_same(
            self.template({"guard": {"enabled": True, "warnOnly": True, "apiGroups": ["example.com"]}}),
            self.kustomize("guard", patches=patches),
        )

    def test_alert_rules(self) -> None:
        objects = self.template({"agent": AGENT, "guard": {"enabled": True}, "alerts": {"enabled": True}})
        rules = [objects[f"PrometheusRule/crdsync-{part}"] for part in ("agent", "guard")]
        self.assertEqual(
            [group for rule in rules for group in rule["spec"]["groups"]],
            self.yaml(ROOT / "deploy/alerts/rules.yaml")["groups"],
            "run: cp deploy/alerts/rules.yaml deploy/chart/files/alerts.yaml",
        )
