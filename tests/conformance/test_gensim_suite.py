"""Runs gensim's own tests, from the installed package, against natmal."""

import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

MODULES = [f"gensim.test.test_{name}" for name in ("word2vec", "fasttext", "keyedvectors", "phrases", "datatype")]


def test_at_least_200_of_gensims_test_definitions_pass(tmp_path):
    report = tmp_path / "report.xml"
    command = ["-m", "pytest", "-p", "as_gensim", "-p", "no:cacheprovider", "-q", "--tb=short", f"--junitxml={report}"]
    run = subprocess.run(
        [sys.executable, *command, "--pyargs", *MODULES],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parent)},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout[-5000:]
    cases = ElementTree.parse(report).iter("testcase")
    passed = {case.find(".//property").get("value") for case in cases if case.find("skipped") is None}
    print(f"{len(passed)} definitions passed")
    assert len(passed) >= 200
