"""Headless Chromium and Firefox, driven by real pointer and key events."""
import contextlib
import os
import shutil
import tempfile
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service as ChromiumService
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.firefox.service import Service as FirefoxService
from selenium.webdriver.support.wait import WebDriverWait

FLAGS = ("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--no-proxy-server",
         "--disable-dev-shm-usage", "--disable-smooth-scrolling",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1")
FIREFOX_PREFERENCES = {
    "network.proxy.type": 0, "network.dns.disabled": True, "general.smoothScroll": False,
    "browser.download.folderList": 2, "browser.download.alwaysOpenPanel": False,
    # Otherwise each page starts a process of its own, which takes longer than its test.
    "dom.ipc.keepProcessesAlive.file": 1, "dom.ipc.keepProcessesAlive.web": 1,
    "fission.autostart": False, "dom.ipc.processCount": 1,
    "dom.ipc.processPrelaunch.enabled": False}


def _program(name):
    path = shutil.which(name)
    assert path, f"no {name} on PATH: see Downloads in docs/testing.md"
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
        service = ChromiumService(_program("chromedriver"))
        with webdriver.Chrome(service=service, options=options) as driver:
            browser = Chromium(driver, Path(folder) / "downloads")
            browser.resize(width, height)
            yield browser


@contextlib.contextmanager
def firefox(width=1400, height=900):
    """Yields a Browser whose pages have this size."""
    with tempfile.TemporaryDirectory(prefix="firefox-", ignore_cleanup_errors=True) as folder:
        options = webdriver.FirefoxOptions()
        options.binary_location = _program("firefox-esr")
        options.add_argument("--headless")
        for name, value in FIREFOX_PREFERENCES.items():
            options.set_preference(name, value)
        options.set_preference("browser.download.dir", f"{folder}/downloads")
        service = FirefoxService(_program("geckodriver"), log_path=os.devnull,
                                 service_args=["--allow-system-access", "--profile-root", folder],
                                 env={**os.environ, "HOME": folder})
        with webdriver.Firefox(service=service, options=options) as driver:
            browser = Firefox(driver, Path(folder) / "downloads")
            browser.resize(width, height)
            yield browser


class Browser:
    """Elements are named by CSS selectors, and points are pixels from the window's corner."""

    def __init__(self, driver, downloads):
        self.driver, self.downloads = driver, downloads
        downloads.mkdir(exist_ok=True)

    def open(self, url):
        """Loads afresh, even if only the fragment differs."""
        self.driver.get("about:blank")
        self.driver.get(url)

    def wait(self, condition, timeout=60):
        return WebDriverWait(self.driver, timeout, 0.02).until(lambda _: condition())

    def script(self, text, *arguments):
        return self.driver.execute_script(text, *arguments)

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
        """By way of its neighbour, since Firefox sends no event for a move to the same place."""
        self._pointer_at(point, self._pointer_at((point[0] + 1, point[1]))).perform()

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

    def downloaded(self, pattern):
        # Firefox makes an empty file first.
        return self.wait(lambda: next(
            (path for path in self.downloads.glob(pattern) if path.stat().st_size), None))


class Chromium(Browser):
    def __init__(self, driver, downloads):
        super().__init__(driver, downloads)
        driver.execute_cdp_cmd("Browser.setDownloadBehavior",
                               {"behavior": "allow", "downloadPath": str(downloads)})

    def resize(self, width, height):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})

    def prefer_theme(self, theme):
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": theme}]})

    def errors(self):
        """What reached the console since the last call, blocked requests included."""
        return [entry["message"] for entry in self.driver.get_log("browser")]


class Firefox(Browser):
    """What WebDriver lacks is done by scripts that run in the browser's own window."""

    def _privileged(self, text, *arguments):
        with self.driver.context(self.driver.CONTEXT_CHROME):
            return self.script(text, *arguments)

    def resize(self, width, height):
        """A window cannot be as narrow as a phone, but the page's box in it can."""
        self.driver.set_window_size(width + 100, height + 200)
        self._privileged("gBrowser.selectedBrowser.style.cssText = arguments[0]",
                         f"width: {width}px; height: {height}px")
        self.wait(lambda: self.script("return [innerWidth, innerHeight]") == [width, height])

    def prefer_theme(self, theme):
        self._privileged("gBrowser.selectedBrowser.browsingContext.prefersColorSchemeOverride"
                         " = arguments[0]", theme)

    def errors(self):
        """The pages' errors since the last call. The console has the browser's own too."""
        return self._privileged("""
            const messages = Services.console.getMessageArray();
            Services.console.reset();
            return messages.filter((it) => it instanceof Ci.nsIScriptError &&
                    it.logLevel === it.error && /^(data|file|http):/.test(it.sourceName))
                .map((it) => it.errorMessage)""")
