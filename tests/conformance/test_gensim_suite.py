"""Runs gensim's own tests, from the installed package, against natmal."""

import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

# The fewest test definitions that must pass in each file, so that a fault in collecting them cannot go unseen.
FEWEST = {"word2vec": 70, "fasttext": 70, "doc2vec": 35, "keyedvectors": 28, "phrases": 30, "datatype": 4}


@pytest.mark.parametrize("name", FEWEST)
def test_each_of_gensims_tests_passes_or_is_listed(tmp_path, name):
    options = "-p", "as_gensim", "-p", "no:cacheprovider", "-q", "--tb=short", "--junitxml=report.xml"
    search_path = os.pathsep.join(filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")]))
    run = subprocess.run(
        [sys.executable, "-m", "pytest", *options, "--pyargs", f"gensim.test.test_{name}"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": search_path},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout[-5000:]
    cases = ElementTree.parse(tmp_path / "report.xml").iter("testcase")
    passed = {case.find(".//property").get("value") for case in cases if case.find("skipped") is None}
    print(f"{len(passed)} definitions passed")
    assert len(passed) >= FEWEST[name]
