"""The explorer in JupyterLab, in a real browser, under a real mouse."""

import json
import os
import secrets
import shutil
import subprocess
import sys

import nbformat
import pytest

pytest.importorskip("jupyterlab", reason="needs jupyterlab, from the 'browser' extra")
pytest.importorskip("selenium", reason="needs selenium, from the 'browser' extra")

from selenium import webdriver
from selenium.common.exceptions import NoSuchElementException, StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait

CHROMIUM, DRIVER = shutil.which("chromium"), shutil.which("chromedriver")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not (CHROMIUM and DRIVER), reason="needs Debian's chromium and chromium-driver"
    ),
]

PATIENCE = 240  # Seconds. The first solve may have to compile.
LABELS = ["$a$", "<b>b</b>"]
# The window runs from -3 to 3 on both axes.
START = f"""
import svmqp
explorer = svmqp.teaching.explore(svmqp.Classification([[-2, 0], [2, 0]], {LABELS}, C=10))
explorer
"""
READ_BACK = "print('state', explorer.problem.n_samples, explorer.problem.C)"
SETTINGS = {
    "@jupyterlab/apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "@jupyterlab/notebook-extension/tracker": {"windowingMode": "none"},
}


def wait_for(condition):
    passing = (NoSuchElementException, StaleElementReferenceException, json.JSONDecodeError)
    return WebDriverWait(None, PATIENCE, 0.05, passing).until(lambda _: condition())


@pytest.fixture
def lab(tmp_path):
    """The address and token of a JupyterLab that shares no folder with the user's own."""
    cells = [nbformat.v4.new_code_cell(source.strip()) for source in (START, READ_BACK)]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), tmp_path / "try.ipynb")
    folders = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    folders += ["JUPYTERLAB_SETTINGS_DIR", "JUPYTERLAB_WORKSPACES_DIR"]
    for plugin, settings in SETTINGS.items():
        path = tmp_path / "JUPYTERLAB_SETTINGS_DIR" / f"{plugin}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(settings))
    token = secrets.token_hex()
    environment = os.environ | {name: str(tmp_path / name) for name in folders}
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port=0",
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
        "--LabApp.expose_app_in_browser=True",
    ]
    command = [sys.executable, "-m", "jupyterlab", *options]
    server = subprocess.Popen(command, cwd=tmp_path, env=environment | {"JUPYTER_TOKEN": token})

    def port():
        assert server.poll() is None, "JupyterLab stopped."
        records = (tmp_path / "JUPYTER_RUNTIME_DIR").glob("jpserver-*.json")
        return next((json.loads(record.read_text())["port"] for record in records), None)

    try:
        yield f"http://127.0.0.1:{wait_for(port)}", token
    finally:
        server.terminate()
        server.wait(PATIENCE)


@pytest.fixture
def browser(tmp_path):
    options = webdriver.ChromeOptions()
    options.binary_location = CHROMIUM
    flags = "headless disable-gpu disable-quic disable-dev-shm-usage no-first-run disable-sync"
    flags += " disable-background-networking disable-component-update window-size=1500,1300"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    for flag in [*flags.split(), f"user-data-dir={tmp_path / 'profile'}"]:
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    with webdriver.Chrome(options, webdriver.ChromeService(DRIVER)) as driver:
        yield driver
        driver.save_screenshot(tmp_path / "last.png")


class Page:
    def __init__(self, browser):
        self.browser = browser

    def all(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, f".svmqp-explorer {selector}")

    def one(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, f".svmqp-explorer {selector}")

    def run_cell(self):
        is_ready = """
            const context = window.jupyterapp?.shell.currentWidget?.sessionContext;
            return context?.kernelDisplayStatus === "idle"
                && !document.getElementById("jupyterlab-splash");
        """
        wait_for(lambda: self.browser.execute_script(is_ready))
        self.browser.execute_script("jupyterapp.commands.execute('notebook:run-cell')")

    def settle(self):
        wait_for(
            lambda: self.browser.find_element(By.CSS_SELECTOR, ".svmqp-explorer[aria-busy=false]")
        )
        return self.one(".headline").text

    def click(self, *points):
        frame, mouse = self.one(".frame"), ActionChains(self.browser, duration=0)
        scale = frame.rect["width"] / 6
        for x, y in points:
            mouse.move_to_element_with_offset(frame, round(x * scale), round(-y * scale)).click()
        mouse.perform()
        return self.settle()

    def crossing(self):
        """Where an upright boundary meets the horizontal axis."""
        frame, line = self.one(".frame").rect, self.one(".plane .boundary").rect
        return 6 * (line["x"] + line["width"] / 2 - frame["x"]) / frame["width"] - 3

    def objective(self):
        return float(self.all(".report td")[1].text)


def test_the_picture_follows_the_mouse(lab, browser, tmp_path):
    address, token = lab
    browser.get(f"{address}/lab/tree/try.ipynb?token={token}")
    page = Page(browser)
    page.run_cell()
    assert page.settle() == "Optimal."
    assert page.crossing() == pytest.approx(0, abs=0.03)
    assert [label.text for label in page.all("label:has([type=radio])")] == LABELS
    assert "complementary slackness" in page.one(".report").text

    # A nearer point takes over as the support vector, and the boundary moves to the new middle.
    assert page.click((0, 0)) == "Optimal."
    assert page.crossing() == pytest.approx(-1, abs=0.03)
    assert (len(page.all(".point .free")), len(page.all(".point .none"))) == (2, 1)
    page.click((0, 0))
    assert (len(page.all(".point")), page.crossing()) == (2, pytest.approx(0, abs=0.03))

    # Below C = 1/8 both alphas are C, so w = (4C, 0) and the objective is 2C - 8C^2.
    slider = page.one("[name=C]")
    drag = ActionChains(browser, duration=0).click_and_hold(slider)
    for _ in range(20):
        drag.move_by_offset(-5, 0)
    drag.release().perform()
    page.settle()
    assert page.objective() == pytest.approx(2e-3 - 8e-6)
    assert len(page.all(".point .bound")) == 2
    ActionChains(browser).send_keys(Keys.ARROW_RIGHT * 20).perform()
    page.settle()
    assert page.objective() == pytest.approx(2e-2 - 8e-4)

    # Rapid clicks, of which the last undoes the one before.
    page.one("[type=radio][value='0']").click()
    page.click(*[(2.5, y / 2) for y in range(-5, 6)], (1, 1), (1, 1))
    assert len(page.all(".point")) == 13
    page.one("[name=hard]").click()
    assert page.settle().startswith("There is no hard margin")
    assert (page.all(".plane .boundary"), page.one(".report").text) == ([], "")
    Select(page.one("[name=kernel]")).select_by_visible_text("RBF")
    assert page.settle() == "Optimal."
    browser.save_screenshot(tmp_path / "explorer.png")

    browser.find_elements(By.CSS_SELECTOR, ".jp-InputArea-editor")[1].click()
    page.run_cell()
    wait_for(lambda: "state 13 inf" in browser.find_element(By.CSS_SELECTOR, ".jp-Notebook").text)
    loaded = browser.execute_script(
        "return performance.getEntriesByType('resource').map(r => r.name)"
    )
    assert [url for url in loaded if not url.removeprefix("blob:").startswith(address)] == []

    # With nobody left to answer, a click takes the old boundary and verdict away.
    browser.execute_script("return jupyterapp.shell.currentWidget.sessionContext.shutdown()")
    ActionChains(browser).move_to_element(page.one(".frame")).click().perform()
    wait_for(lambda: not any(answer.is_displayed() for answer in page.all(".answer")))
    assert page.one(".headline").text == "Waiting for Python…"
