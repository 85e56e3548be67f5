"""The page, in a real browser."""

import shutil

import numpy as np
import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.support.wait import WebDriverWait
from test_classifier import TEST, TRAIN

import natmal

HOSTILE = "</script><img/src=x/onerror=document.title='taken'><!--"


@pytest.fixture(scope="module")
def browser():
    if not (driver := shutil.which("chromedriver")):
        pytest.skip("Chromium and its driver are not installed")
    options = webdriver.ChromeOptions()
    for argument in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--host-resolver-rules=MAP * ~NOTFOUND"):
        options.add_argument(argument)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Open a file; afterwards, nothing may have gone wrong, been fetched or been made of a token."""

    def visit(path, width=1300):
        sizes = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", sizes)
        browser.get(path.as_uri())
        return lambda selector: browser.find_elements("css selector", selector)

    yield visit
    assert browser.get_log("browser") == [] and browser.title != "taken"
    assert (
        browser.execute_script("return performance.getEntriesByType('resource').length + document.images.length") == 0
    )
    assert browser.execute_script("const page = document.documentElement; return page.scrollWidth <= page.clientWidth")


@pytest.fixture(scope="module")
def model(topics):
    names = {"t0w0": "영화", "t0w1": HOSTILE, "t0w2": "\ud800"}
    return natmal.Word2Vec([[names.get(word, word) for word in row] for row in topics], vector_size=24, sg=1, workers=1)


@pytest.fixture(scope="module")
def vector_page(model):
    return natmal.explore(model, max_words=200)


@pytest.mark.parametrize("width", [1300, 360])
def test_search_analogy_and_the_map(model, vector_page, browser, visit, tmp_path, width):
    vector_page.save(tmp_path / "page.html")
    find = visit(tmp_path / "page.html", width)
    find("#search input")[0].send_keys("t1w3")
    expected = dict(model.wv.most_similar("t1w3", topn=299))
    words, cosines = ([each.text for each in find(f"#search {part}")] for part in ("button", ".number"))
    np.testing.assert_allclose([*map(float, cosines)], [*expected.values()][:10], atol=0.011)
    np.testing.assert_allclose([*map(float, cosines)], [expected[word] for word in words], atol=0.011)

    for box, word in zip(find("#analogy input"), ("t1w0", "t2w0", "t1w1"), strict=True):
        box.send_keys(word)
    best = model.wv.most_similar(["t2w0", "t1w1"], ["t1w0"])[0][1]
    assert find("#analogy button")[0].text[:2] == "t2"
    assert float(find("#analogy .number")[0].text) == pytest.approx(best, abs=0.011)

    find("#search input")[0].clear()
    find("#search input")[0].send_keys("<")
    assert HOSTILE in find("#search .hint")[0].text and len(find("#curves circle")) == len(model.history)
    find("[aria-label='Show all']")[0].click()
    (canvas,) = find("canvas")
    assert int(canvas.get_attribute("data-labels")) > 5
    ActionChains(browser).scroll_from_origin(ScrollOrigin.from_element(canvas), 0, -400).perform()
    WebDriverWait(browser, 10).until(lambda _: float(canvas.get_attribute("data-zoom")) > 2)


def test_near_words_are_near_on_the_map(vector_page):
    words, places = (vector_page.content["vectors"][name] for name in ("words", "places"))
    nearest = np.linalg.norm(places[:, None] - places, axis=2).argsort(axis=1)[:, 1]
    assert np.mean([words[at][:2] == word[:2] for word, at in zip(words, nearest, strict=False)]) > 0.95


def test_a_notebook_shows_the_same_page(vector_page, browser, visit, write):
    find = visit(write("notebook.html", f"<!doctype html><meta charset=utf-8>{vector_page._repr_html_()}"))
    browser.switch_to.frame(find("iframe")[0])
    find("#search input")[0].send_keys("영화")
    assert len(find("#search button")) == 10


@pytest.mark.parametrize("width", [1300, 360])
def test_a_classifiers_mistakes(cli, visit, write, tmp_path, width):
    natmal.Classifier().fit(TRAIN[0], [HOSTILE if label == "보통" else label for label in TRAIN[1]]).save(
        tmp_path / "m"
    )
    rows = [*((text, HOSTILE if label == "보통" else label) for text, label in zip(*TEST, strict=True))]
    write("test.tsv", "".join(f"{a}\t{b}\n" for a, b in [("text", "label"), *rows, (f"최고 최고 {HOSTILE}", "나쁨")]))
    cli("explore", "m", "test.tsv", "-o", "page.html")
    find = visit(tmp_path / "page.html", width)
    assert [each.text for each in find("#examples li div")][:1] == [f"최고 최고 {HOSTILE}"]
    assert {each.text for each in find("#examples li:first-child mark")} <= {"최고", HOSTILE} and find("mark")
    cells = find("#confusion button")
    assert sum(int(cell.text) for cell in cells) == 101 and cells[5].text == "1"
    cells[8].click()
    assert len(find("#examples li")) == 8 and "Labelled 좋음, predicted 좋음" in find("#examples h2")[0].text
    features = {each.text.split("\n")[0]: each.text.split("\n")[1] for each in find(".labels > div")}
    assert features["좋음"] in ("최고", "훌륭", "감동") and features[HOSTILE] in ("무난", "평범", "그럭저럭")


def test_small_and_unusual_models_have_pages(visit, tmp_path):
    one = natmal.KeyedVectors(1)
    one.add_vectors([7], [[0]])
    pairs = [(text, "영화") for text in TRAIN[0]], [[label] for label in TRAIN[1]]
    tagged = [["가", "나다"]] * 9, [["B-X", "O"]] * 9
    pages = {
        "#map": natmal.explore(one),
        "#features": natmal.explore(natmal.Classifier().fit(*TRAIN)),
        "#confusion": natmal.explore(natmal.Classifier().fit(*pairs), pairs),
        "#scores": natmal.explore(natmal.Tagger(epochs=2, hidden_size=4, validation=0.3).fit(*tagged), tagged),
    }
    for part, page in pages.items():
        page.save(tmp_path / "page.html")
        assert visit(tmp_path / "page.html")(part)
