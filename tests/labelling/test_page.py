"""The labelling page, in Chromium."""

import contextlib

import pandas as pd
import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait

import natmal
from natmal.labelling.application import create_app
from tests.helpers.cued_reviews import rows
from tests.helpers.serving import running_app

HOSTILE = "</script><img src=x onerror=document.title='taken'> 환불"


class Labeller:
    def __init__(self, browser):
        self.browser = browser

    def text(self, selector):
        return self.browser.execute_script("return document.querySelector(arguments[0])?.textContent", selector)

    def sees(self, selector, words):
        WebDriverWait(self.browser, 60, 0.02).until(lambda _: words in (self.text(selector) or ""))

    def types(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()

    def composes(self, code, key, syllable=None):
        """A key as an input method sends it, and the syllable that it has then made."""
        event = {"key": key, "code": code, "windowsVirtualKeyCode": 229}
        self.browser.execute_cdp_cmd("Input.dispatchKeyEvent", event | {"type": "rawKeyDown"})
        if syllable:
            composition = {"text": syllable, "selectionStart": 1, "selectionEnd": 1}
            self.browser.execute_cdp_cmd("Input.imeSetComposition", composition)
        self.browser.execute_cdp_cmd("Input.dispatchKeyEvent", event | {"type": "keyUp"})

    def ends_syllable(self, code, syllable):
        self.composes(code, "Process")
        self.browser.execute_cdp_cmd("Input.insertText", {"text": syllable})

    def taps(self, selector):
        self.browser.find_element("css selector", selector).click()


@pytest.fixture
def visit(browser, opened):
    """Afterwards, no script may have failed, and nothing may overflow the screen."""
    with contextlib.ExitStack() as stack:

        def visit(table, width, token=None, text_column=None):
            pd.DataFrame(table).to_csv("rows.csv", index=False)
            screen = {"width": width, "height": 740, "deviceScaleFactor": 1, "mobile": width < 500}
            browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
            client = stack.enter_context(
                running_app(create_app(stack.enter_context(opened(text_column=text_column)), token))
            )
            browser.get(client.url)
            return Labeller(browser)

        yield visit
        assert [entry for entry in browser.get_log("browser") if entry["source"] != "network"] == []
        assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")
        browser.get("about:blank")


def test_labelling_from_nothing_by_keyboard_alone(visit):
    user = visit({"text": [f"의견 {number}번입니다" for number in range(9)] + [HOSTILE]}, 1200)
    user.sees("#progress", "0 of 10")
    user.types("좋음, 나쁨, 기타", Keys.ENTER)
    user.sees("#choices", "기타")
    first = user.text("#text")
    user.types("1")
    user.sees("#last", f"좋음: {first}")
    user.types(Keys.BACKSPACE)
    user.sees("#progress", "0 of 10")
    assert user.text("#text") == first

    user.types("2")
    user.sees("#last", f"나쁨: {first}")
    user.types("/", "환불", Keys.ENTER)
    user.sees("#reason", "From your search")
    assert user.text("#text") == HOSTILE and not user.browser.find_elements("tag name", "img")
    user.types(",13", Keys.ENTER)
    user.sees("#last", "좋음, 기타: ")
    user.types(" ")
    user.sees("#progress", "2 of 10 texts labelled, 1 skipped")
    user.browser.refresh()
    user.sees("#progress", "2 of 10 texts labelled, 1 skipped")


@pytest.mark.parametrize("keys", [["ㅂ", "ㅏ", "ㅇ"], ["Process"] * 3], ids=["macOS", "Windows"])
def test_a_korean_input_method_types_in_boxes_and_labels_outside_them(visit, keys):
    names = [f"c{number}" for number in range(10)]
    user = visit({"text": [*names, "방이 좁다", "물이 차다", "밥이 짜다"], "label": [*names, None, None, None]}, 1200)
    user.sees("#progress", "10 of 13")

    def types_a_word():
        for stroke in zip(["KeyQ", "KeyK", "KeyD"], keys, "ㅂ바방", strict=True):
            user.composes(*stroke)
        user.ends_syllable("Enter", "방")
        user.types(Keys.ENTER)

    user.taps("#classes form input")
    types_a_word()
    user.sees("#last", "Added 방")
    user.composes("Slash", "Process")
    types_a_word()
    user.sees("#reason", "From your search")
    assert user.text("#progress").startswith("10 of 13")
    user.composes("KeyQ", keys[0], "ㅂ")
    user.sees("#last", "방: 방이 좁다")
    user.composes("Backspace", "Process")
    user.sees("#progress", "10 of 13")
    assert user.browser.find_element("css selector", "#search input").get_attribute("value") == "방"


def test_two_tabs_lose_and_mislabel_nothing(visit, browser):
    user = visit(
        {"text": ["좋다", "싫다", *(f"의견 {row}" for row in range(9))], "label": ["가", "나", *[None] * 9]}, 1200
    )
    user.sees("#progress", "2 of 11")
    first_tab, url = browser.current_window_handle, browser.current_url
    wanted = {"좋다": "가", "싫다": "다"}

    def labels(key, name):
        text = user.text("#text")
        user.types(key)
        user.sees("#last", f"{name}: {text}")
        return text

    undone = labels("1", "가")
    browser.switch_to.new_window("tab")
    second_tab = browser.current_window_handle
    browser.get(url)
    user.sees("#progress", "3 of 11")
    user.types("/", "의견", Keys.ENTER)
    user.sees("#reason", "From your search")
    wanted[labels("2", "나")] = "다"

    browser.switch_to.window(first_tab)
    user.types(Keys.BACKSPACE)  # its own label, and not the other tab's later one
    user.sees("#last", "Undone")
    assert user.text("#text") == undone
    wanted[labels("2", "나")] = "다"

    browser.switch_to.window(second_tab)
    browser.execute_script("document.querySelectorAll('#names input')[1].select()")
    user.types("다", Keys.ENTER)
    user.sees("#last", "Renamed 나 → 다")
    browser.close()

    browser.switch_to.window(first_tab)
    user.types(Keys.BACKSPACE)
    user.sees("#failure", "another tab")
    user.sees("#choices", "다")
    wanted[labels("2", "다")] = "다"
    user.taps("#save")
    user.sees("#written", "model.natmal")
    assert dict(pd.read_csv("model.labelled.csv")[["text", "label"]].dropna().values) == wanted


def test_pairs_with_several_labels_or_none(visit):
    user = visit(
        {"질문": ["언제 와요", "언제 와요", "언제"], "답": ["내일", "몰라요", "와요 내일"]}, 360, None, ["질문", "답"]
    )
    user.sees("#progress", "0 of 3")
    user.types("친절, 정확", Keys.ENTER)
    user.sees("#choices", "정확")
    shown = user.text("#text p"), user.text("#text p + p")
    user.types(",-")
    user.sees("#last", "No label: ")
    user.types("12", Keys.ENTER)
    user.sees("#progress", "2 of 3")
    user.taps("#save")
    user.sees("#written", "model.natmal")
    assert pd.read_csv("model.labelled.csv", index_col=[0, 1]).label[shown] == "[]"
    assert natmal.load("model.natmal").takes_pairs


def test_the_score_a_dispute_and_a_merge_on_a_phone_with_a_token(visit):
    truth = dict(zip(*rows(300), strict=True))
    texts = sorted(truth)
    labels = [truth[text] if row % 2 else None for row, text in enumerate(texts)]
    labels[3] = "나쁨" if labels[3] == "좋음" else "좋음"
    marks = ["random" if row % 4 == 1 else None for row in range(len(texts))]
    user = visit({"text": texts, "label": labels, "picked": marks}, 360, token="secret")
    WebDriverWait(user.browser, 60, 0.02).until(lambda browser: browser.find_element("id", "token").is_displayed())
    user.types("secret", Keys.ENTER)
    user.sees("#score", "likely")
    user.sees("#disputes", texts[3])
    user.taps("#disputes button")
    user.taps("#choices .suggested")
    user.sees("#disputes", "none of your labels")

    user.browser.execute_script("document.querySelector('#names input').select()")
    user.types("보통", Keys.ENTER)
    user.sees("#last", "Merged 나쁨 → 보통")
    user.taps("#save")
    user.sees("#written", "model.natmal")
    assert set(pd.read_csv("model.labelled.csv").label.dropna()) == {"보통", "좋음"}
