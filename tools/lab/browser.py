"""Headless Chromium, driven over its DevTools pipe. It opens local files and resolves no host."""

import base64
import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

FLAGS = [
    "--headless",
    "--no-sandbox",
    "--disable-gpu",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--hide-scrollbars",
    "--remote-debugging-pipe",
]
# Width and height in inches.
PAPER = {"A4": (8.27, 11.69), "Letter": (8.5, 11)}
KEY_CODES = {"Tab": 9, "Enter": 13}


class Browser:
    """One tab. An error in a page's script fails the call that sees it."""

    def __init__(self, commands: IO[bytes], answers: IO[bytes]) -> None:
        self._commands, self._messages = commands, self._read(answers)
        self._session: dict[str, str] = {}
        self._events: set[str] = set()
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self._session = self.call("Target.attachToTarget", targetId=target, flatten=True)
        self.call("Page.enable")
        self.call("Runtime.enable")

    @staticmethod
    def _read(answers: IO[bytes]) -> Iterator[Any]:
        pending = b""
        while chunk := answers.read(2**20):
            *whole, pending = (pending + chunk).split(b"\0")
            yield from map(json.loads, whole)
        raise AssertionError("Chromium has ended")

    def _next(self) -> Any:
        message = next(self._messages)
        assert "error" not in message and "exceptionDetails" not in str(message), message
        self._events.add(message.get("method"))
        return message

    def call(self, method: str, **params: object) -> Any:
        command = {"id": 1, "method": method, "params": params, **self._session}
        self._commands.write(json.dumps(command).encode() + b"\0")
        while "id" not in (message := self._next()):
            pass
        return message["result"]

    def open(self, path: Path, width: int = 1200, dark: bool = False, scripts: bool = True) -> None:
        self.resize(width)
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.call("Emulation.setEmulatedMedia", features=[scheme])
        self.call("Emulation.setScriptExecutionDisabled", value=not scripts)
        self._events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while "Page.loadEventFired" not in self._events:
            self._next()

    def resize(self, width: int) -> None:
        size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)

    def evaluate(self, script: str) -> Any:
        """It works even where the page's own scripts are off."""
        answer = self.call("Runtime.evaluate", expression=script, returnByValue=True)
        return answer["result"].get("value")

    def press(self, key: str) -> None:
        event = {"key": key, "windowsVirtualKeyCode": KEY_CODES[key]}
        text = "\r" if key == "Enter" else ""
        self.call("Input.dispatchKeyEvent", type="keyDown", text=text, **event)
        self.call("Input.dispatchKeyEvent", type="keyUp", **event)

    def type(self, text: str) -> None:
        self.call("Input.insertText", text=text)

    def pdf(self, paper: str) -> bytes:
        width, height = PAPER[paper]
        printed = self.call("Page.printToPDF", paperWidth=width, paperHeight=height)
        return base64.b64decode(printed["data"])


@contextmanager
def chromium(program: str, profile: Path) -> Iterator[Browser]:
    # Chromium reads commands from descriptor 3 and answers on 4.
    shell = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh"]
    with subprocess.Popen(
        [*shell, program, *FLAGS, f"--user-data-dir={profile}"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
    ) as process:
        assert process.stdin is not None and process.stdout is not None
        try:
            yield Browser(process.stdin, process.stdout)
        finally:
            process.terminate()
