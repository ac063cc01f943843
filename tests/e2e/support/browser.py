"""Headless Chromium, driven by real pointer and key events."""
import contextlib
import os
import shutil
import tempfile
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

FLAGS = ("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--no-proxy-server",
         "--disable-dev-shm-usage", "--disable-smooth-scrolling",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1")


def _program(name):
    path = shutil.which(name)
    assert path, f"no {name} on PATH: install chromium and chromium-driver"
    return path


@contextlib.contextmanager
def chromium(width=1400, height=900):
    """Yields a Browser whose pages have this size."""
    with tempfile.TemporaryDirectory(prefix="chromium-", ignore_cleanup_errors=True) as folder:
        options = webdriver.ChromeOptions()
        options.binary_location = _program("chromium")
        as_root = ("--no-sandbox",) if os.geteuid() == 0 else ()
        for flag in (*FLAGS, *as_root, f"--user-data-dir={folder}/data"):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
        with webdriver.Chrome(service=Service(_program("chromedriver")), options=options) as driver:
            browser = Browser(driver, Path(folder) / "downloads")
            browser.resize(width, height)
            yield browser


class Browser:
    """Elements are named by CSS selectors, and points are pixels from the window's corner."""

    def __init__(self, driver, downloads):
        self.driver, self.downloads = driver, downloads
        downloads.mkdir()
        driver.execute_cdp_cmd("Browser.setDownloadBehavior",
                               {"behavior": "allow", "downloadPath": str(downloads)})

    def resize(self, width, height):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})

    def prefer_theme(self, theme):
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": theme}]})

    def open(self, url):
        """Loads afresh, even if only the fragment differs."""
        self.driver.get("about:blank")
        self.driver.get(url)

    def wait(self, condition, timeout=60):
        return WebDriverWait(self.driver, timeout, 0.02).until(lambda _: condition())

    def script(self, text, *arguments):
        return self.driver.execute_script(text, *arguments)

    def errors(self):
        """What reached the console since the last call, blocked requests included."""
        return [entry["message"] for entry in self.driver.get_log("browser")]

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def find(self, selector):
        return self.wait(lambda: self.all(selector))[0]

    def texts(self, selector):
        return self.script("return [...document.querySelectorAll(arguments[0])]"
                           ".map((node) => node.textContent)", selector)

    def text(self, selector):
        return self.texts(selector)[0]

    def click(self, selector, containing=""):
        index = [containing in text for text in self.texts(selector)].index(True)
        self.all(selector)[index].click()

    def box(self, selector):
        """Left, top, width and height."""
        return self.script("const box = arguments[0].getBoundingClientRect();"
                           "return [box.left, box.top, box.width, box.height]", self.find(selector))

    def _pointer_at(self, point, actions=None):
        actions = actions or ActionChains(self.driver, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(*map(round, point))
        actions.w3c_actions.key_action.pause()
        return actions

    def hover(self, point):
        self._pointer_at(point).perform()

    def click_at(self, point, holding=None):
        actions = self._pointer_at(point)
        if holding:
            actions.key_down(holding).click().key_up(holding).perform()
        else:
            actions.click().perform()

    def double_click_at(self, point, pause=0):
        self._pointer_at(point).click().pause(pause).click().perform()

    def drag(self, start, end):
        actions = self._pointer_at(start).click_and_hold()
        self._pointer_at([(left + right) / 2 for left, right in zip(start, end)], actions)
        self._pointer_at(end, actions).release().perform()

    def press(self, *keys, holding=None):
        actions = ActionChains(self.driver, duration=0)
        if holding:
            actions.key_down(holding).send_keys(*keys).key_up(holding).perform()
        else:
            actions.send_keys(*keys).perform()

    def downloaded(self, name):
        self.wait((self.downloads / name).exists)
        return self.downloads / name
