"""Headless Chromium, driven through its DevTools pipe."""

import base64
import fcntl
import json
import os
import subprocess
from contextlib import contextmanager

from service_kit import wait_for

FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-sandbox",  # CI runs as root, where there is none.
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-dev-shm-usage",
    "--disable-gpu",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
IS_WITHIN_REACH = """(element) => {
  if (!element || element.disabled) return false;
  element.scrollIntoView({ block: "nearest", inline: "nearest" });
  const { x, y, width, height } = element.getBoundingClientRect();
  return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
}"""
SHIFT, CONTROL = 8, 2


class Page:
    def __init__(self, commands, replies, process_id):
        self.process_id = process_id
        self.commands, self.replies, self.unread, self.calls, self.session = commands, replies, b"", 0, {}
        self.errors = []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        self.call("Runtime.enable")
        self.resize(1400, 900)

    def call(self, method, **params):
        self.calls += 1
        self.commands.write(json.dumps({"id": self.calls, "method": method, "params": params} | self.session).encode())
        self.commands.write(b"\0")
        while True:
            while b"\0" not in self.unread:
                more = self.replies.read(1 << 20)
                assert more, "Chromium ended"
                self.unread += more
            text, self.unread = self.unread.split(b"\0", 1)
            message = json.loads(text)
            if message.get("method") == "Runtime.exceptionThrown":
                self.errors.append(message["params"]["exceptionDetails"])
            if message.get("id") == self.calls:
                assert "error" not in message, message
                return message["result"]

    def resize(self, width, height, scale=1, touch=False):
        self.call("Emulation.setTouchEmulationEnabled", enabled=touch, maxTouchPoints=5)
        metrics = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **metrics)

    def open(self, url):
        self.call("Page.navigate", url=url)

    def evaluate(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def text(self, selector):
        return self.evaluate(f"document.querySelector({json.dumps(selector)})?.textContent") or ""

    def wait_for_text(self, selector, part):
        try:
            wait_for(lambda: part in self.text(selector), 30)
        except AssertionError:
            raise AssertionError(f"{selector} says {self.text(selector)!r}, not {part!r}; {self.errors}") from None

    def box(self, selector):
        return self.evaluate(f"document.querySelector({json.dumps(selector)}).getBoundingClientRect().toJSON()")

    def point(self, selector, across=0.5, down=0.5):
        box = self.box(selector)
        return {"x": box["x"] + across * box["width"], "y": box["y"] + down * box["height"]}

    def mouse(self, kind, point, **more):
        self.call("Input.dispatchMouseEvent", type=f"mouse{kind}", **point, **more)

    def reach(self, target):
        """A point, or the middle of an element once it is enabled, in sight and not covered by another."""
        if not isinstance(target, str):
            return target
        wait_for(lambda: self.evaluate(f"({IS_WITHIN_REACH})(document.querySelector({json.dumps(target)}))"), 30)
        return self.point(target)

    def click(self, target):
        point = self.reach(target)
        self.mouse("Moved", point)
        self.mouse("Pressed", point, button="left", clickCount=1)
        self.mouse("Released", point, button="left", clickCount=1)

    def drag(self, start, end):
        self.mouse("Pressed", start, button="left", clickCount=1)
        self.mouse("Moved", end, button="left", buttons=1)
        self.mouse("Released", end, button="left", clickCount=1)

    def touch(self, *steps):
        """Each step is the list of points where the fingers then are."""
        for number, points in enumerate(steps):
            fingers = [point | {"id": finger} for finger, point in enumerate(points)]
            self.call("Input.dispatchTouchEvent", type="touchMove" if number else "touchStart", touchPoints=fingers)
        self.call("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])

    def tap(self, target):
        self.touch([self.reach(target)])

    def press(self, *keys, modifiers=0):
        for key in keys:
            for kind in ("keyDown", "keyUp"):
                self.call("Input.dispatchKeyEvent", type=kind, key=key, modifiers=modifiers)

    def type(self, text):
        self.call("Input.insertText", text=text)

    def screenshot(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])


@contextmanager
def chromium(profile):
    (their_commands, commands), (replies, their_replies) = os.pipe(), os.pipe()

    def as_descriptors_3_and_4():
        for number, end in enumerate([fcntl.fcntl(end, fcntl.F_DUPFD, 10) for end in (their_commands, their_replies)]):
            os.dup2(end, 3 + number)

    words = ["chromium", *FLAGS, f"--user-data-dir={profile}"]
    process = subprocess.Popen(words, preexec_fn=as_descriptors_3_and_4, close_fds=False, stderr=subprocess.DEVNULL)
    os.close(their_commands)
    os.close(their_replies)
    try:
        with open(commands, "wb", 0) as command_pipe, open(replies, "rb", 0) as reply_pipe:
            yield Page(command_pipe, reply_pipe, process.pid)
    finally:
        process.terminate()
        process.wait()
