"""Runs gensim's own tests, from the installed package, against natmal."""

import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

MODULES = [f"gensim.test.test_{name}" for name in ("word2vec", "fasttext", "keyedvectors", "phrases", "datatype")]


def run_suite(folder, seed_shift, selection):
    """The cases of one run, from its JUnit report."""
    options = [
        "-p",
        "as_gensim",
        "-p",
        "no:cacheprovider",
        "-q",
        "--tb=short",
        "--junitxml=report.xml",
        "-k",
        selection,
    ]
    run = subprocess.run(
        [sys.executable, "-m", "pytest", *options, "--pyargs", *MODULES],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parent), "SEED_SHIFT": str(seed_shift)},
        capture_output=True,
        text=True,
    )
    assert run.returncode in (0, 1), run.stdout[-5000:]
    return list(ElementTree.parse(folder / "report.xml").iter("testcase"))


def test_at_least_200_of_gensims_test_definitions_pass(tmp_path):
    """Some of them fail for some seeds, with gensim too, so a failure gets two more seeds."""
    passed, selection = set(), ""
    for seed_shift in range(3):
        cases = [case for case in run_suite(tmp_path, seed_shift, selection) if case.find("skipped") is None]
        failed = [case for case in cases if case.find("failure") is not None or case.find("error") is not None]
        passed |= {case.find(".//property").get("value") for case in cases if case not in failed}
        selection = " or ".join(case.get("name").partition("[")[0] for case in failed)
        if not failed:
            break
    assert not failed, [ElementTree.tostring(case, "unicode") for case in failed]
    print(f"{len(passed)} definitions passed")
    assert len(passed) >= 200
