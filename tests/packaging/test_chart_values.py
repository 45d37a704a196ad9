"""What the chart makes of values, good and bad, without a cluster."""

import json
import re
import shutil
from collections.abc import Iterator, Mapping

from chart_tools import CHART, HELM, IMAGE, REPO, ROOT, Json, ToolTest, container_of, pod_of, variables_of

ON = {"enabled": True}
EVERYTHING = {
    "agent": {"repo": REPO},
    "guard": ON | {"certManager": ON},
    "serviceMonitor": ON,
    "alerts": ON,
}


def paths_in(schema: Json, prefix: str = "") -> Iterator[str]:
    """The values that the schema declares, as in agent.git.secretName."""
    for name, child in schema["properties"].items():
        if "properties" in child:
            yield from paths_in(child, f"{prefix}{name}.")
        else:
            yield prefix + name


def selects(selector: Json, item: Json) -> bool:
    return bool(selector.items() <= item["metadata"]["labels"].items())


class Mistakes(ToolTest):
    def error(self, values: Mapping[str, object]) -> str:
        return self.refusal(HELM, "template", CHART, "-f", self.values_file(values))

    def test_the_defaults_install_nothing(self) -> None:
        self.assertIn("there is nothing to install", self.refusal(HELM, "template", CHART))
        self.assertIn("there is nothing to install", self.error({"agent": {"repo": REPO, "enabled": False}}))

    def test_the_image_is_required(self) -> None:
        self.assertIn("set image.repository", self.error({"image": {}, "guard": ON}))

    def test_a_half_configured_agent_is_refused_even_beside_a_guard(self) -> None:
        chart = "oci://registry.example.com/shop"
        cases: list[tuple[Mapping[str, object], str]] = [
            (ON, "the agent has no source"),
            ({"ref": "main", "path": "crds"}, "the agent has no source"),
            ({"repo": REPO, "chart": chart}, "the agent has one source"),
            ({"chart": chart, "ref": "v1"}, "the agent has one source"),
            ({"repo": REPO, "chartVersion": "1.x"}, "set agent.ref"),
            ({"repo": "https://bot:hunter2@git.example.com/shop.git"}, "has a password"),
            ({"repo": f"https://{'t' * 40}@git.example.com/shop.git"}, "or a token"),
            ({"repo": REPO, "git": {"tokenKey": "token"}}, "set agent.git.secretName"),
            ({"repo": REPO, "git": {"secretName": "git"}}, "say which keys"),
            ({"repo": REPO, "git": {"secretName": "git", "sshKey": "identity"}}, "needs agent.git.knownHostsKey"),
        ]
        for agent, message in cases:
            with self.subTest(agent):
                error = self.error({"agent": agent, "guard": ON})
                self.assertIn(message, error)
                self.assertNotIn("hunter2", error)

    def test_the_schema_names_a_typo_at_every_level(self) -> None:
        typos = (
            "gaurd.enabled image.repo agent.branch agent.git.secret agent.resources.limit agent.extraEnv[0].valeu "
            "agent.extraRules[0].verb guard.warnonly guard.certManager.enable guard.affinity.node "
            "guard.tolerations[0].efect serviceMonitor.label alerts.enable"
        ).split()
        settings = ",".join(f"{typo}=true" for typo in typos)
        error = self.refusal(HELM, "template", CHART, "-f", self.values_file(EVERYTHING), "--set", settings)
        for typo in typos:
            key = "gaurd" if typo.startswith("gaurd") else typo.split(".")[-1]
            self.assertRegex(error, rf"(?i)additional propert.*\b{key}\b")

    def test_the_schema_refuses_values_that_would_do_harm(self) -> None:
        cases: list[tuple[str, str, object]] = [
            ("agent", "ref", 1.10),
            ("agent", "prune", "false"),
            ("agent", "name", "Shop"),
            ("agent", "interval", "10"),
            ("agent", "accept", [".spec.color"]),
            ("agent", "apiGroups", ["*"]),
            ("agent", "apiGroups", [""]),
            ("guard", "apiGroups", []),
            ("guard", "replicas", 0),
            ("guard", "warnOnly", "false"),
            ("image", "repository", "registry.example.com/crdsync:1.0"),
            ("image", "tag", 1.10),
        ]
        for part, name, value in cases:
            with self.subTest(part=part, name=name, value=value):
                self.assertRegex(self.error({part: {name: value}}), rf"(?s)schema.*{part}[./]{name}")


class Rendering(ToolTest):
    def test_lint_passes(self) -> None:
        for values in (CHART / "values.yaml", self.values_file(EVERYTHING)):
            self.assertIn("0 chart(s) failed", self.output(HELM, "lint", "--strict", CHART, "-f", values))

    def test_odd_characters_stay_text(self) -> None:
        for text in ("1.10", "true", "null", "0123", "a: b #c", "'\"\\", "x\ny: z", "{{ .Values }}", "[*&é<,😀"):
            with self.subTest(text):
                common = {"extraArgs": [text], "podAnnotations": {"note": text}, "podLabels": {"note": text}}
                agent = {"repo": text, "ref": text, "path": text, "exclude": [text], "git": {"username": text}}
                objects = self.template({"agent": agent | common, "guard": ON | common})
                deployment = objects["Deployment/crdsync-agent"]
                for name in ("REPO", "REF", "PATH", "GIT_USERNAME"):
                    self.assertEqual(variables_of(deployment)[f"CRDSYNC_{name}"], text)
                self.assertIn(f"--exclude={text}", container_of(deployment)["args"])
                for deployment in (deployment, objects["Deployment/crdsync-guard"]):
                    self.assertEqual(container_of(deployment)["args"][-1], text)
                    for field in ("annotations", "labels"):
                        self.assertEqual(deployment["spec"]["template"]["metadata"][field]["note"], text)

    def test_the_kubelet_expands_variables_only_in_extra_arguments(self) -> None:
        agent = {"repo": REPO, "path": "$(POD_NAME)/$$", "accept": ["a.example.com:.$ref"], "extraArgs": ["$(HOME)"]}
        deployment = self.template({"agent": agent})["Deployment/crdsync-agent"]
        self.assertEqual(variables_of(deployment)["CRDSYNC_PATH"], "$$(POD_NAME)/$$$$")
        self.assertEqual(container_of(deployment)["args"][-2:], ["--accept=a.example.com:.$$ref", "$(HOME)"])

    def test_no_two_releases_share_a_name_or_a_set(self) -> None:
        long = "a" * 52
        names = list(self.template({"guard": ON}, "other", "one"))
        sets = []
        for release in ("crdsync", "guard", "crdsync-guard", "a.b", "a-b", "123", long + "a", long + "b"):
            objects = self.template({"agent": {"repo": REPO}}, release, "one")
            names += objects
            by_kind = {item["kind"]: item for item in objects.values()}
            self.assertRegex(by_kind["Service"]["metadata"]["name"], "^[a-z][-a-z0-9]{0,61}[a-z0-9]$")
            self.assertEqual(by_kind["Service"]["spec"]["selector"]["app.kubernetes.io/instance"], release)
            sets.append(variables_of(by_kind["Deployment"])["CRDSYNC_NAME"])
            self.assertRegex(sets[-1], "^[-a-z0-9]{1,63}$")
        namesake = self.template({"agent": {"repo": REPO}}, "crdsync", "two")
        names += [key for key in namesake if key.startswith("Cluster")]
        self.assertCountEqual(names, set(names))
        self.assertCountEqual(sets, set(sets))

    def test_everything_follows_the_namespace(self) -> None:
        objects = self.template(EVERYTHING, "shop", "123")
        self.assertNotIn("crdsync-system", json.dumps(objects))
        for key, item in objects.items():
            cluster_scoped = key.startswith(("Cluster", "Validating"))
            self.assertEqual(item["metadata"].get("namespace"), None if cluster_scoped else "123", key)
        self.assertEqual(objects["Certificate/crdsync-guard"]["spec"]["dnsNames"], ["crdsync-guard.123.svc"])
        self.assertEqual(
            objects["ValidatingWebhookConfiguration/crdsync-guard"]["metadata"]["annotations"],
            {"cert-manager.io/inject-ca-from": "123/crdsync-guard"},
        )

    def test_a_chart_may_be_the_source(self) -> None:
        agent = {"chart": "oci://registry.example.com/shop", "chartVersion": ">=1.2 <2", "interval": "1h30m"}
        self.assertEqual(
            variables_of(self.template({"agent": agent})["Deployment/crdsync-agent"]),
            {
                "CRDSYNC_CHART": agent["chart"],
                "CRDSYNC_CHART_VERSION": agent["chartVersion"],
                "CRDSYNC_INTERVAL": "1h30m",
                "CRDSYNC_NAME": "crdsync",
                "CRDSYNC_CACHE_DIR": "/var/cache/crdsync",
            },
        )

    def test_pod_settings_reach_both_pods(self) -> None:
        digest = "sha256:" + "0" * 64
        image = {"repository": "example.com:5000/crdsync", "tag": "v1", "digest": digest, "pullSecrets": ["pull"]}
        placement = {
            "nodeSelector": {"pool": "system"},
            "tolerations": [{"operator": "Exists", "tolerationSeconds": 1000000}],
            "affinity": {"nodeAffinity": {}},
            "priorityClassName": "high",
        }
        variable, volume, mount = {"name": "A", "value": "1"}, {"name": "v"}, {"name": "v", "mountPath": "/v"}
        common = placement | {
            "replicas": 3,
            "resources": {"limits": {"memory": "1Gi"}},
            "podLabels": {"app.kubernetes.io/name": "mine"},
            "extraEnv": [variable],
            "extraVolumes": [volume],
            "extraVolumeMounts": [mount],
        }
        rule = {"apiGroups": [""], "resources": ["services"], "verbs": ["get"]}
        agent = {"repo": REPO, "extraRules": [rule]}
        objects = self.template({"image": image, "agent": agent | common, "guard": ON | {"certManager": ON} | common})
        self.assertEqual(objects["ClusterRole/crdsync-agent:crdsync-system:crdsync"]["rules"][-1], rule)
        for deployment in (objects["Deployment/crdsync-agent"], objects["Deployment/crdsync-guard"]):
            pod, container, spec = pod_of(deployment), container_of(deployment), deployment["spec"]
            self.assertEqual({field: pod[field] for field in placement}, placement)
            self.assertEqual(pod["imagePullSecrets"], [{"name": "pull"}])
            self.assertEqual(container["image"], f"example.com:5000/crdsync:v1@{digest}")
            self.assertEqual(container["resources"]["limits"], {"memory": "1Gi"})
            self.assertEqual(container["env"][-1], variable)
            self.assertEqual((pod["volumes"][1:], container["volumeMounts"][1:]), ([volume], [mount]))
            self.assertEqual(spec["replicas"], 3)
            self.assertEqual(spec["template"]["metadata"]["labels"], spec["selector"]["matchLabels"])

    def test_each_monitor_finds_its_own_service(self) -> None:
        monitor = ON | {"labels": {"release": "prometheus"}, "interval": "15s"}
        objects = self.template(EVERYTHING | {"serviceMonitor": monitor})
        services = [item for item in objects.values() if item["kind"] == "Service"]
        for name in ("crdsync-agent", "crdsync-guard"):
            item = objects[f"ServiceMonitor/{name}"]
            (service,) = [service for service in services if selects(item["spec"]["selector"]["matchLabels"], service)]
            (endpoint,) = item["spec"]["endpoints"]
            self.assertEqual(service["metadata"]["name"], name)
            self.assertEqual((endpoint["port"], endpoint["interval"]), (service["spec"]["ports"][0]["name"], "15s"))
            self.assertTrue(selects(service["spec"]["selector"], objects[f"Deployment/{name}"]["spec"]["template"]))
            self.assertTrue(selects({"release": "prometheus"}, item))
        certificate = objects["Certificate/crdsync-guard"]["spec"]
        ca = {"secret": {"name": certificate["secretName"], "key": "ca.crt"}}
        self.assertEqual(
            objects["ServiceMonitor/crdsync-guard"]["spec"]["endpoints"][0]["tlsConfig"],
            {"serverName": certificate["dnsNames"][0], "ca": ca},
        )

    def test_only_the_installed_part_is_monitored(self) -> None:
        for part, values in {"agent": {"repo": REPO}, "guard": ON}.items():
            objects = self.template({part: values, "serviceMonitor": ON, "alerts": ON | {"labels": {"team": "1"}}})
            self.assertCountEqual(
                [key for key, item in objects.items() if item["apiVersion"] == "monitoring.coreos.com/v1"],
                [f"ServiceMonitor/crdsync-{part}", f"PrometheusRule/crdsync-{part}"],
            )
            self.assertTrue(selects({"team": "1"}, objects[f"PrometheusRule/crdsync-{part}"]))

    def test_it_works_as_a_dependency_with_an_alias_and_a_condition(self) -> None:
        parent = self.scratch / "platform"
        shutil.copytree(CHART, parent / "charts/crdsync")
        dependency = {"name": "crdsync", "version": "*", "alias": "crds", "condition": "crds.enabled"}
        chart = {"apiVersion": "v2", "name": "platform", "version": "1.0.0", "dependencies": [dependency]}
        (parent / "Chart.yaml").write_text(json.dumps(chart))
        values = {"global": {"team": "shop"}, "crds": ON | {"image": IMAGE, "guard": ON}}
        (parent / "values.yaml").write_text(json.dumps(values))
        self.assertIn("Deployment/crdsync-guard", self.objects(self.output(HELM, "template", parent)))

    def test_the_manual_names_every_value_and_its_examples_render(self) -> None:
        manual = (ROOT / "docs/helm.md").read_text()
        for path in paths_in(json.loads((CHART / "values.schema.json").read_text())):
            self.assertTrue(f"`{path}`" in manual or f"`{path.split('.', 1)[-1]}`" in manual, path)
        examples = re.findall(r"```yaml\n(.*?)```", manual, re.S)
        self.assertTrue(examples)
        base = self.values_file({"agent": {"repo": REPO}})
        for example in examples:
            rendered = self.output(HELM, "template", CHART, "-f", base, "-f", "-", stdin=example)
            self.assertIn("kind: Deployment", rendered)
