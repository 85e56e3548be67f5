"""How many of a text's commonest words the page of ``natmal explore`` answers, and whether ``natmal similar`` agrees.

    python benchmarks/page_words.py MODEL TEXT

The words are typed into the page in Chromium.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from selenium import webdriver

import natmal

TYPE_EACH = """
const box = document.querySelector("#search input");
return arguments[0].map((word) => {
  box.value = word;
  box.dispatchEvent(new Event("input"));
  return [...document.querySelectorAll("#search li button")].map((button) => button.textContent);
});
"""


def page_answers(page: Path, words: list[str]) -> list[list[str]]:
    options = webdriver.ChromeOptions()
    for argument in ("headless", "disable-gpu", "disable-background-networking", "disable-component-update"):
        options.add_argument(f"--{argument}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as browser:
        browser.set_script_timeout(100)
        browser.get(page.as_uri())
        return browser.execute_script(TYPE_EACH, words)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("text")
    parser.add_argument("--words", type=int, default=500)
    arguments = parser.parse_args()

    counts = Counter(word for text in natmal.TextSource(arguments.text) for word in text.split())
    words = [word for word, _ in counts.most_common(arguments.words)]
    command = [sys.executable, "-m", "natmal", "similar", arguments.model, "--json", "--", *words]
    expected = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder) / "page.html"
        natmal.explore(arguments.model, max_words=3).save(page)  # the map plays no part in the search
        answers = page_answers(page, words)

    print("| Words | Count | Answered | Same nearest word | Of ten neighbours, shared |\n|---|---|---|---|---|")
    for name, is_known in (("In the vocabulary", True), ("Outside it", False)):
        pairs = [
            (ours, [neighbour["word"] for neighbour in theirs.get("neighbours", [])])
            for ours, theirs in zip(answers, expected, strict=True)
            if theirs["in_vocabulary"] == is_known
        ]
        answered = sum(bool(ours) for ours, _ in pairs)
        same_first = sum(ours[:1] == theirs[:1] for ours, theirs in pairs)
        shared = sum(len(set(ours) & set(theirs)) for ours, theirs in pairs) / max(len(pairs), 1)
        print(f"| {name} | {len(pairs)} | {answered} | {same_first} | {shared:.1f} |")


if __name__ == "__main__":
    main()
