"""The served page, in Chromium, on a phone's screen."""

import threading
from pathlib import Path

import pytest
from selenium.webdriver.support.wait import WebDriverWait

import natmal
from tests.helpers.serving import running

RELEASED = Path(__file__).parents[1] / "released"
HOSTILE = "</script><img src=x onerror=document.title='taken'>"


class Visitor:
    def __init__(self, browser):
        self.browser = browser

    def find(self, selector):
        """The visible elements, once there are some."""

        def visible(browser):
            return [each for each in browser.find_elements("css selector", selector) if each.is_displayed()]

        return WebDriverWait(self.browser, 60, 0.02).until(visible)

    def texts(self, selector):
        return [each.text for each in self.find(selector)]

    def ask(self, *texts):
        for box, text in zip(self.find("textarea"), texts, strict=True):
            self.browser.execute_script("arguments[0].value = arguments[1]", box, text)
        self.find("#panels .primary")[0].click()

    def rows(self):
        """The cells of every visible row of the answer, the column names among them."""
        self.find(".result")
        return self.browser.execute_script(
            "return [...document.querySelectorAll('tr')].filter((row) => row.checkVisibility())"
            ".map((row) => [...row.cells].map((cell) => cell.textContent))"
        )


@pytest.fixture
def visitor(browser):
    """Afterwards, no script may have failed, no text may have become markup, and nothing may overflow the screen."""
    phone = {"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    yield Visitor(browser)
    assert [entry for entry in browser.get_log("browser") if entry["source"] != "network"] == []
    assert browser.execute_script("return [document.images.length, document.documentElement.scrollWidth]") == [0, 360]


class Answering:
    """A task that gives every text the same result, once it is let go."""

    serves, takes, takes_pairs, prediction_options = ("predict",), "text", False, ()

    def __init__(self, **result):
        self.result, self.go = result, threading.Event()
        self.go.set()

    def predict_columns(self, texts):
        assert self.go.wait(60)
        return {name: [value] * len(texts) for name, value in self.result.items()}


def test_a_label_that_is_false_is_shown(visitor):
    with running(Answering(predicted=False, probability=0.75)) as client:
        visitor.browser.get(client.url)
        visitor.ask("지루했다")
        assert visitor.rows() == [["Label", "Probability"], ["false", "75.0%"]]


def test_a_classifier_s_answers_and_options(visitor):
    classifier = natmal.Classifier().fit(*natmal.datasets.sample())
    texts = ["연기가 정말 훌륭했다", HOSTILE]
    expected = classifier.predict_columns(texts, top=2, explain=True)
    with running(classifier) as client:
        visitor.browser.get(client.url)
        visitor.ask(" \n")
        assert visitor.texts(".problem") == ["Type or paste something first."]
        visitor.find("[name=top]")[0].send_keys("2.5")
        visitor.ask(texts[0])
        assert visitor.texts(".problem") == ["“Likeliest labels to list” takes a whole number from 1 to 1,000."]
        visitor.find("[name=top]")[0].send_keys("\b\b")
        visitor.find("[name=explain]")[0].click()
        visitor.ask("\n\n".join(texts))
        assert visitor.texts(".result h2") == texts
        assert visitor.rows()[:5] == [
            ["Label", "Probability"],
            [expected["predicted"][0], f"{expected['probability'][0]:.1%}"],
            ["Likeliest labels", "Probability"],
            *([each["label"], f"{each['probability']:.1%}"] for each in expected["top"][0]),
        ]
        assert visitor.texts(".result:first-child .chip") == expected["because"][0]
        fetched = visitor.browser.execute_script("return performance.getEntriesByType('resource').map((e) => e.name)")
        assert fetched == [f"{client.url}/openapi.json", f"{client.url}/predict"]

        visitor.find("[name=min_probability]")[0].send_keys("100")
        visitor.ask("글쎄")
        assert visitor.texts(".result p")[0].startswith("No label is likely enough.")


@pytest.mark.parametrize(
    ("result", "rows"),
    [
        (
            {"predicted": [f"감정{n}" * 9 for n in range(12)], "probability": [0.9 - n / 20 for n in range(12)]},
            [["Label", "Probability"], *([f"감정{n}" * 9, f"{90 - 5 * n}.0%"] for n in range(12))],
        ),
        ({"predicted": 0, "probability": 1.0}, [["Label", "Probability"], ["0", "100.0%"]]),
        ({"tokens": ["나", "는"], "predicted": ["NP", "JX"]}, [["Word", "Tag"], ["나", "NP"], ["는", "JX"]]),
        (
            {"tokens": ["부산"], "predicted": ["B-LC"], "entities": [{"text": "부산", "type": "LC"}]},
            [["Found", "Type"], ["부산", "LC"]],
        ),
        ({"predicted": HOSTILE}, [["The model wrote"], [HOSTILE]]),
        ({"topic": 3, "topic_name": "배송", "score": 0.5}, [["Topic", "Number", "Closeness"], ["배송", "3", "0.50"]]),
    ],
    ids=["multilabel", "number", "tags", "entities", "text", "topic"],
)
def test_each_kind_of_answer_has_named_columns(visitor, result, rows):
    with running(Answering(**result)) as client:
        visitor.browser.get(client.url)
        visitor.ask("글")
        assert visitor.rows() == rows
        line_counts = "return [...document.querySelectorAll('.measure > :last-child')].map((e) => e.offsetHeight > 30)"
        assert not any(visitor.browser.execute_script(line_counts))


def test_pairs_go_by_their_lines(visitor):
    task = Answering(predicted="같다", probability=0.5)
    task.takes_pairs = True
    with running(task) as client:
        visitor.browser.get(client.url)
        visitor.ask("가\n\n나", "다\n라\n")
        assert visitor.texts(".problem") == ["Line 2 has no first text."]
        visitor.ask("가\n\n나\n", "다\n\n라")
        assert visitor.texts(".result h2") == ["가", "다", "나", "라"]


def test_work_is_shown_and_failures_are_in_plain_words(visitor):
    with running(task := Answering(predicted="답"), work_characters=5) as client:
        visitor.browser.get(client.url)
        task.go.clear()
        visitor.ask("글")
        assert visitor.texts(".working") == ["Working…"]
        task.go.set()
        assert visitor.rows()[1] == ["답"]
        visitor.ask("너무 긴 글이다")
        assert visitor.texts(".problem")[0].startswith("That is too much at once")
    visitor.ask("글")
    assert visitor.texts(".problem")[0].startswith("The server cannot be reached")


def test_tabs_keep_their_texts_and_a_changed_token_is_asked_for(visitor):
    wv = natmal.load(RELEASED / "1-vectors.natmal")
    word = wv.index_to_key[3]
    with running(wv, "right") as client:
        visitor.browser.get(client.url)
        visitor.find("#token")[0].send_keys("righ\n")
        assert "not accepted" in visitor.texts(".problem")[0]
        visitor.find("#token")[0].send_keys("right\n")
        visitor.find("textarea")[0].send_keys(word)
        visitor.find("nav button")[1].click()
        visitor.ask(word)
        assert visitor.texts(".result summary") == [f"The vector's {wv.vector_size} numbers"]
        visitor.find("nav button")[0].click()
        assert visitor.find("textarea")[0].get_property("value") == word

        visitor.browser.execute_script("token = 'outdated'")
        visitor.find("#panels .primary")[0].click()
        visitor.find("#token")[0].send_keys("right\n")
        neighbour, cosine = wv.most_similar(word)[0]
        assert visitor.rows()[:2] == [["Similar word", "Similarity"], [neighbour, f"{cosine:.2f}"]]


def test_search(visitor):
    with running(natmal.load(RELEASED / "2-documents.natmal")) as client:
        visitor.browser.get(client.url)
        visitor.ask("배우의 연기")
        (hits,) = client.post("/search", queries=["배우의 연기"])[1]["results"]
        assert visitor.rows() == [["Matching text", "Match"], *([hit["text"], f"{hit['score']:.1%}"] for hit in hits)]
