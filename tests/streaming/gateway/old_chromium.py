"""Opens pages in Qt's Chromium 69, which is older than CasparCG 2.3's 71.

It runs under the Python that .ci/tools makes. Each line of input is JSON, with a `url` to open or
a `script` to run, and is answered with a line of JSON: its value, and the console's errors.
"""

import json
import sys

from PyQt5.QtCore import QSocketNotifier, QUrl
from PyQt5.QtWebEngineWidgets import QWebEnginePage, QWebEngineView
from PyQt5.QtWidgets import QApplication

errors = []


class Page(QWebEnginePage):
    def javaScriptConsoleMessage(self, level, message, line, source):
        if level == self.ErrorMessageLevel:
            errors.append(f"{source}:{line}: {message}")


def answer(value):
    print(json.dumps({"value": value, "errors": errors}), flush=True)
    errors.clear()


def obey():
    if not (line := sys.stdin.readline()):
        application.quit()
    elif "url" in (order := json.loads(line)):
        view.load(QUrl(order["url"]))
    else:
        view.page().runJavaScript(order["script"], answer)


application = QApplication(sys.argv)
view = QWebEngineView()
view.setPage(Page(view))
view.resize(1920, 1080)
view.show()
view.loadFinished.connect(answer)
orders = QSocketNotifier(sys.stdin.fileno(), QSocketNotifier.Read)
orders.activated.connect(obey)
application.exec_()
