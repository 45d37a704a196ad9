"""Runs chart_cluster.py in a network namespace of its own, where a Service's address leads nowhere else."""

import os
import subprocess
import sys
import unittest

from chart_tools import ROOT


class Cluster(unittest.TestCase):
    def test_install_upgrade_and_uninstall(self) -> None:
        folders = os.pathsep.join(str(ROOT / "tests" / folder) for folder in ("packaging", "histories"))
        environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        result = subprocess.run(
            [str(ROOT / "scripts/lib/isolated"), sys.executable, "-B", "-m", "unittest", "chart_cluster"],
            env=environment | {"PYTHONPATH": folders},
            text=True,
            capture_output=True,
        )
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        self.assertRegex(result.stderr, r"Ran [1-9]")
