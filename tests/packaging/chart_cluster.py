"""The chart on a real API server. There is no kubelet, so the tests start each pod's command as its ServiceAccount.

test_chart_cluster.py runs this through scripts/lib/isolated.
"""

import base64
import json
import os
import socket
import ssl
import subprocess
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from chart_tools import CHART, HELM, PROGRAM, REPO, ROOT, TOOLS, Json, ToolTest, container_of, pod_of, variables_of
from ci_repository import crd_version, widget_crd
from control_plane import CRDS, ControlPlane, Reply, control_plane, wait_until

KUBECTL = Path(os.environ.get("KUBEBUILDER_ASSETS", TOOLS / "kubernetes/bin")) / "kubectl"
WEBHOOK = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/crdsync-guard"
GUARD = {"enabled": True}


def crd_with(group: str, *fields: str) -> Json:
    return widget_crd(group, crd_version("v1", dict.fromkeys(fields, {"type": "string"})), scope="Cluster")


def stop(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.wait()


class Releases(ToolTest):
    plane: ControlPlane

    @classmethod
    def setUpClass(cls) -> None:
        if not os.environ.get("CRDSYNC_ISOLATED"):
            raise RuntimeError("run this through scripts/lib/isolated")
        stack = ExitStack()
        cls.addClassCleanup(stack.close)
        cls.plane = stack.enter_context(control_plane())

    def setUp(self) -> None:
        super().setUp()
        self.environment["KUBECONFIG"] = str(self.plane.folder / "kubeconfig")
        self.namespace = self.new_namespace()
        self.group = f"{self.namespace}.example.com"
        self.crd = f"{CRDS}/widgets.{self.group}"
        # So that a test which fails halfway does not block the CRDs of the next.
        self.addCleanup(self.plane.request, "DELETE", WEBHOOK)

    def new_namespace(self) -> str:
        metadata = {"generateName": "team-", "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}
        created = self.plane.request("POST", "/api/v1/namespaces", {"metadata": metadata}).expect_ok()
        return str(created["metadata"]["name"])

    def install(self, values: Mapping[str, object], *flags: str) -> list[str | Path]:
        """The command that installs or upgrades the release `platform`."""
        file = self.values_file(values)
        return [HELM, "upgrade", "--install", "platform", CHART, "-n", self.namespace, "-f", file, *flags]

    def uninstall(self) -> None:
        self.output(HELM, "uninstall", "platform", "-n", self.namespace)

    def get(self, name: str) -> Json:
        item: Json = json.loads(self.output(KUBECTL, "get", name, "-n", self.namespace, "-o", "json"))
        return item

    def leftovers(self) -> list[str]:
        kinds = "deploy,svc,sa,pdb,role,rolebinding,clusterrole,clusterrolebinding,validatingwebhookconfiguration"
        return [name for name in self.output(KUBECTL, "get", kinds, "-A", "-o", "name").split() if "crdsync" in name]

    def start(self, name: str, listen: str) -> subprocess.Popen[bytes]:
        """Runs a Deployment's container, once the API server has admitted its pod."""
        deployment = self.get(f"deployment/{name}")
        pod = deployment["spec"]["template"] | {"metadata": {"name": name}}
        self.plane.request("POST", f"/api/v1/namespaces/{self.namespace}/pods?dryRun=All", pod).expect_ok()
        token = self.output(KUBECTL, "create", "token", pod_of(deployment)["serviceAccountName"], "-n", self.namespace)
        kubeconfig = self.scratch / f"{name}.kubeconfig"
        admin = (self.plane.folder / "kubeconfig").read_text().replace("ca.crt", f"{self.plane.folder}/ca.crt")
        kubeconfig.write_text(admin.replace(self.plane.token, token.strip()))
        stand_ins = {
            "KUBECONFIG": str(kubeconfig),
            "CRDSYNC_NAMESPACE": self.namespace,
            "CRDSYNC_CACHE_DIR": str(self.scratch),
        }
        process = subprocess.Popen(
            [PROGRAM, *container_of(deployment)["args"], f"--listen={listen}"],
            env=self.environment | variables_of(deployment) | stand_ins,
        )
        self.addCleanup(stop, process)
        return process

    def start_guard(self) -> subprocess.Popen[bytes]:
        """With no kube-proxy, the guard listens on its Service's address."""
        address = self.get("service/crdsync-guard")["spec"]["clusterIP"]
        self.output("ip", "address", "replace", address, "dev", "lo")
        return self.start("crdsync-guard", f"{address}:443")

    def create_widget(self) -> None:
        widget = {"apiVersion": f"{self.group}/v1", "kind": "Widget", "metadata": {"name": "blue"}}
        widget["spec"] = {"color": "navy"}
        wait_until(lambda: self.plane.request("POST", f"/apis/{self.group}/v1/widgets", widget).ok, "a widget exists")

    def try_fields(self, *fields: str) -> Reply:
        """A dry run of the CRD with these fields. It is not retried, so a gap in the guard's service shows."""
        patch = {"spec": crd_with(self.group, *fields)["spec"]}
        return self.plane.request_once("PATCH", f"{self.crd}?dryRun=All", patch, "merge-patch+json")

    def guard_a_widget(self) -> subprocess.Popen[bytes]:
        self.plane.request("POST", CRDS, crd_with(self.group, "color", "size")).expect_ok()
        self.create_widget()
        guard = self.start_guard()
        self.await_denial()
        return guard

    def await_denial(self) -> None:
        wait_until(lambda: "field removed" in str(self.try_fields("size")), "the guard denies the loss of a field")

    def client_config(self) -> Json:
        client: Json = self.plane.request("GET", WEBHOOK).expect_ok()["webhooks"][0]["clientConfig"]
        return client

    def assert_guarded(self) -> None:
        self.assertIn("field removed", str(self.try_fields("size")))
        self.try_fields("color", "size", "shape").expect_ok()

    def assert_monitor_trusts_the_guard(self) -> None:
        monitor = self.template({"guard": GUARD, "serviceMonitor": {"enabled": True}}, "platform", self.namespace)
        tls = monitor["ServiceMonitor/crdsync-guard"]["spec"]["endpoints"][0]["tlsConfig"]
        ca = self.get("secret/" + tls["ca"]["secret"]["name"])["data"][tls["ca"]["secret"]["key"]]
        context = ssl.create_default_context(cadata=base64.b64decode(ca).decode())
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        with socket.create_connection((self.get("service/crdsync-guard")["spec"]["clusterIP"], 443), 30) as plain:
            with context.wrap_socket(plain, server_hostname=tls["serverName"]) as secured:
                secured.sendall(b"GET /metrics HTTP/1.1\r\nHost: guard\r\nConnection: close\r\n\r\n")
                self.assertIn(b" 200 ", secured.recv(100))

    def test_the_guard_from_install_to_uninstall(self) -> None:
        self.output(*self.install({"guard": GUARD}))
        guard = self.guard_a_widget()
        self.assert_monitor_trusts_the_guard()
        registered = self.client_config()

        # With the guard gone, only Helm can have kept the token and the CA bundle.
        stop(guard)
        self.output(*self.install({"guard": GUARD | {"warnOnly": True}}))
        self.assertEqual(self.client_config(), registered)
        wait_until(lambda: self.try_fields("size").ok, "an absent guard that only warns blocks nothing")
        self.output(HELM, "rollback", "platform", "-n", self.namespace)
        self.assertEqual(self.client_config(), registered)
        wait_until(lambda: "failed calling webhook" in str(self.try_fields("size")), "an absent guard fails closed")

        # After the emergency command, an upgrade brings the webhook back, and the guard fills it in.
        self.plane.request("DELETE", WEBHOOK).expect_ok()
        self.output(*self.install({"guard": GUARD}))
        self.start_guard()
        self.await_denial()
        self.assertEqual(self.client_config(), registered)

        self.output(*self.install({"guard": GUARD | {"apiGroups": [self.group], "replicas": 3}}))
        self.assert_guarded()

        accepted = crd_with(self.group, "size")
        accepted["metadata"]["annotations"] = {"crdsync.io/accept": ".spec.color"}
        self.plane.merge(self.crd, accepted, "test").expect_ok()
        backups = self.output(PROGRAM, "backups", "-n", self.namespace, "-o", "json")
        self.assertIn(f"widgets.{self.group}", backups)

        self.uninstall()
        self.assertEqual(self.leftovers(), [])
        self.assertEqual(self.output(PROGRAM, "backups", "-n", self.namespace, "-o", "json"), backups)
        self.assertIn(f"widgets.{self.group}", self.get("configmap/crdsync.guard")["data"])
        wait_until(lambda: self.try_fields("shape").ok, "CRDs can be changed")

    def test_a_second_guard_is_refused_and_harms_nothing(self) -> None:
        self.output(*self.install({"guard": GUARD}))
        self.addCleanup(self.uninstall)
        first, installed = self.namespace, self.leftovers()
        self.namespace = self.new_namespace()
        error = self.refusal(*self.install({"guard": GUARD}))
        self.namespace = first
        self.assertRegex(error, f'"crdsync-guard".* exists and cannot be imported.*"{first}"')
        self.assertEqual(self.leftovers(), installed)
        self.assertEqual(self.client_config()["service"]["namespace"], first)

    def test_a_guard_that_never_starts_leaves_no_webhook_after_an_atomic_install(self) -> None:
        self.assertIn("has been uninstalled", self.refusal(*self.install({"guard": GUARD}, "--atomic", "--timeout=1s")))
        self.assertEqual(self.leftovers(), [])

    def test_helm_takes_over_a_kustomized_guard_and_turns_it_off(self) -> None:
        self.namespace = "crdsync-system"
        for folder in ("namespace", "guard"):
            self.output(KUBECTL, "apply", "-k", ROOT / "deploy" / folder)
        self.guard_a_widget()
        flags = [] if self.output(HELM, "version", "--short").startswith("v3") else ["--force-conflicts"]
        self.output(*self.install({"guard": GUARD}, "--take-ownership", *flags))
        self.addCleanup(self.uninstall)
        self.assert_guarded()
        self.output(*self.install({"agent": {"repo": REPO}}))
        self.assertEqual([name for name in self.leftovers() if "guard" in name], [])

    def test_the_agent_from_install_to_uninstall_beside_another(self) -> None:
        repo = self.scratch / "repo"
        self.output("git", "init", repo)
        for ref, objects in {
            "1.0": [crd_with(self.group, "color", "size"), crd_with(f"old.{self.group}")],
            "1.10": [crd_with(self.group, "size")],
        }.items():
            (repo / "my: crds").mkdir(exist_ok=True)
            (repo / "my: crds/all.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
            self.output("git", "-C", repo, "add", ".")
            self.output("git", "-C", repo, "-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-m", ref)
            self.output("git", "-C", repo, "tag", ref)
        values = {"repo": str(repo), "ref": "1.0", "path": "my: crds", "apiGroups": [self.group, f"old.{self.group}"]}
        notes = self.output(*self.install({"agent": values}))
        self.assertIn(f"crdsync status -n {self.namespace} --name platform", notes)

        # The same release name in another namespace comes and goes, and takes none of this one's roles along.
        first, self.namespace = self.namespace, self.new_namespace()
        self.output(*self.install({"agent": values}))
        self.uninstall()
        self.namespace = first

        def status() -> str:
            return self.attempt(PROGRAM, "status", "-n", self.namespace, "--name", "platform").stdout

        agent = self.start("crdsync-agent-platform", "127.0.0.1:8080")
        wait_until(lambda: "2 Ready" in status(), "the agent has applied both CRDs")
        self.create_widget()
        agent.terminate()
        agent.wait()

        values["ref"] = "1.10"
        self.output(*self.install({"agent": values | {"prune": True, "accept": [f"widgets.{self.group}:.spec.color"]}}))
        agent = self.start("crdsync-agent-platform", "127.0.0.1:8080")
        wait_until(lambda: self.plane.request("GET", f"{CRDS}/widgets.old.{self.group}").status == 404, "it prunes")
        wait_until(lambda: "1 Ready" in status(), "the accepted change is applied")
        stop(agent)

        self.uninstall()
        self.assertEqual(self.leftovers(), [])
        self.assertIn("1 Ready", status())
        self.assertIn(f"widgets.{self.group}", self.output(PROGRAM, "backups", "-n", self.namespace))
        self.plane.request("GET", f"/apis/{self.group}/v1/widgets/blue").expect_ok()
