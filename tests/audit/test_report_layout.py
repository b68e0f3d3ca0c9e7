"""The report on paper, and on screens of each width in Chromium and in Firefox."""

import re
import shutil
import socket
import subprocess

import numpy as np
import pandas as pd
import pytest

import tree2rules as t2r
from tests.support.needs import need

NAMES = ["number_of_late_payments_last_year", "revolving_credit_utilisation", "months_since_last_delinquency"]
CLASSES = [f"category_number_{number:02}" for number in range(14)]
TABLE = pd.DataFrame(np.random.default_rng(0).integers(0, 101, (1000, 3)), columns=NAMES).assign(
    y=(CLASSES * 72)[:1000]
)
RULES = t2r.parse(
    "".join(
        f"RULE a_rule_with_the_number_{n:03}: IF {' AND '.join(f'{name} >= {100 - n}.5' for name in NAMES)}"
        f' THEN y = "{CLASSES[n % 14]}" SEEN {{"{CLASSES[n % 14]}": {n + 1}}}\n'
        for n in range(100)
    )
    + f'OTHERWISE y = "{CLASSES[0]}"'
)
WIDTHS = (360, 600, 768, 800, 1000, 1280)
# The words that run over more than one line, and how much wider than its window the page is.
MEASURE = r"""(() => {
  const broken = [];
  const texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    for (const word of texts.currentNode.data.matchAll(/\w+/g)) {
      const range = document.createRange();
      range.setStart(texts.currentNode, word.index);
      range.setEnd(texts.currentNode, word.index + word[0].length);
      if ([...range.getClientRects()].filter(({ width }) => width > 1).length > 1) broken.push(word[0]);
    }
  }
  return [[...new Set(broken)], Math.max(document.documentElement.scrollWidth - innerWidth, 0)];
})()"""


@pytest.fixture(scope="module")
def html():
    return RULES.report(TABLE)


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_on_paper(show, html, paper):
    need(shutil.which("pdftotext"), "pdftotext")
    page = show(html)
    page.click("button:text('Seen in training')", click_count=2)
    page.fill("#search", "category_number_03")
    printed = subprocess.run(["pdftotext", "-layout", "-", "-"], input=page.pdf(format=paper), capture_output=True)
    text = printed.stdout.decode()
    rules, _, rest = text.partition("Declarations\n")
    assert text.count("\f") <= 16
    assert re.findall(r"^\W*a_rule_with_the_number_(\d+) +→", rules, re.MULTILINE) == [f"{n:03}" for n in range(100)]
    assert all(rules.count(f"{name} >= ") == 100 for name in NAMES)
    headers = re.findall(r"actual \\ decided(.*)", rest)
    assert " ".join(headers).split() == CLASSES and "Signature" in rest


def test_no_word_breaks_at_any_width(show, html):
    page = show(html)
    for width in WIDTHS:
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(MEASURE) == [[], 0], width


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    from marionette_driver.marionette import Marionette

    program = shutil.which("firefox-esr") or shutil.which("firefox")
    need(program, "Firefox")
    profile = tmp_path_factory.mktemp("firefox")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (profile / "user.js").write_text(f'user_pref("marionette.port", {port});')
    command = [program, "--headless", "--marionette", "--offline", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            driver = Marionette("127.0.0.1", port)
            driver.raise_for_port(timeout=120)
            driver.start_session()
            yield driver
        finally:
            process.kill()


def test_the_layout_in_firefox(firefox, html, tmp_path):
    (tmp_path / "report.html").write_text(html, encoding="utf-8")
    for width in WIDTHS:
        # A window has a least width, and a frame has none.
        (tmp_path / "frame.html").write_text(f'<iframe src="report.html" width="{width}" height="800"></iframe>')
        firefox.navigate((tmp_path / "frame.html").as_uri())
        firefox.switch_to_frame(0)
        assert firefox.execute_script(f"return {MEASURE}", sandbox=None) == [[], 0], width
        firefox.switch_to_frame()


def test_the_form_in_firefox(firefox, tmp_path):
    rules = t2r.parse("IF day > 2024-01-01 THEN n += 2 IF x > 1 THEN n += 3")
    (tmp_path / "report.html").write_text(rules.report(), encoding="utf-8")
    (tmp_path / "other.html").write_text("elsewhere")
    firefox.navigate((tmp_path / "report.html").as_uri())
    firefox.find_element("id", "input-1").send_keys("2024-02-30")
    assert "takes a day of the calendar" in firefox.find_element("id", "verdict").text
    firefox.find_element("id", "input-1").clear()
    firefox.find_element("id", "input-2").send_keys("5")
    assert firefox.find_element("css selector", "#verdict output").text == "3"
    firefox.navigate((tmp_path / "other.html").as_uri())
    firefox.go_back()
    is_restored = firefox.find_element("id", "input-2").get_property("value") == "5"
    assert firefox.find_element("css selector", "#verdict output").text == ("3" if is_restored else "0")
