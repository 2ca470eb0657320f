"""Headless Chromium and Firefox behind one interface, for pages on disk."""

import base64
import itertools
import os

from selenium import webdriver
from selenium.webdriver import Keys
from selenium.webdriver.common.print_page_options import PrintOptions
from selenium.webdriver.support.wait import WebDriverWait

CHROMIUM_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage "
    # Starting a process for each page would cost more than the tests on it.
    "--disable-site-isolation-trials --disable-features=BackForwardCache,"
    "SpareRendererForSitePerProcess,ProactivelySwapBrowsingInstance,RenderDocument "
    "--disable-smooth-scrolling"
)
FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "browser.download.folderList": 2,
    "browser.download.alwaysOpenPanel": False,
    "fission.autostart": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "browser.sessionhistory.max_total_viewers": 0,
    "browser.newtab.preload": False,
    "general.smoothScroll": False,
    "ui.prefersReducedMotion": 1,
}
_visits = itertools.count()


def chromium(find_program, downloads):
    options = webdriver.ChromeOptions()
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    options.binary_location = find_program("chromium", "chromium-browser", "google-chrome")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in CHROMIUM_FLAGS.split():
        options.add_argument(flag)
    if is_root:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    return webdriver.Chrome(options, webdriver.ChromeService(find_program("chromedriver")))


def firefox(find_program, downloads):
    options = webdriver.FirefoxOptions()
    options.set_preference("browser.download.dir", str(downloads))
    options.binary_location = find_program("firefox-esr", "firefox")
    options.add_argument("--headless")
    for name, value in FIREFOX_PREFERENCES.items():
        options.set_preference(name, value)
    options.enable_bidi = True
    return webdriver.Firefox(options, webdriver.FirefoxService(find_program("geckodriver")))


def close(driver):
    """Selenium would wait up to ten seconds for its listening thread to see the socket close."""
    if connection := driver._websocket_connection:
        connection.response_wait_timeout = 0
    driver.quit()


class Page:
    def __init__(self, driver):
        self.driver = driver

    def open(self, path, width=1200, height=800, has_scripts=True):
        driver = self.driver
        size = {"width": width, "height": height}
        if driver.name == "chrome":  # where BiDi would need a second tab to translate it
            size |= {"deviceScaleFactor": 1, "mobile": False}
            driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        else:
            driver.browsing_context.set_viewport(driver.current_window_handle, viewport=size)
        driver.get(f"{path.as_uri()}?{next(_visits)}")  # or a second visit would keep its state
        if has_scripts:
            self.wait(lambda: self.all(".has-scripts"))
        return self

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def wait(self, condition):
        return WebDriverWait(self.driver, 20, 0.02).until(lambda _: condition())

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def texts(self, selector):
        """Of the elements that are shown."""
        every = "[...document.querySelectorAll(arguments[0])]"
        return self.run(
            f"return {every}.filter((x) => x.checkVisibility()).map((x) => x.innerText)", selector
        )

    def rows(self, selector):
        return [line.split("\t") for line in self.texts(f"{selector} tbody tr")]

    def type(self, selector, text):
        """In place of what the field holds."""
        field = self.find(selector)
        self.run("arguments[0].focus(); arguments[0].select()", field)
        field.send_keys(Keys.BACKSPACE, text)

    def box(self, selector):
        """Relative to the window."""
        return self.run("return arguments[0].getBoundingClientRect().toJSON()", self.find(selector))

    def print_to(self, path):
        options = PrintOptions()
        options.set_page_size(PrintOptions.A4)
        options.shrink_to_fit = False
        path.write_bytes(base64.b64decode(self.driver.print_page(options)))
        return path
