import inspect
import os

from sandbox.tools.dead_end import dead_end


def pytest_configure():
    dead_end()  # Before any test, so that no process of theirs can ask the real metadata address.
    os.environ.setdefault("GOMAXPROCS", "1")  # The workers fill the cores, so more threads would only spin.


def pytest_collection_modifyitems(items):
    """Starts with the tests that run Pulumi. They take longest, and one begun late would leave a core idle."""

    def runs_pulumi(item):
        return "google" in item.fixturenames and {"stack", "sandbox"} & set(inspect.signature(item.function).parameters)

    items.sort(key=lambda item: not runs_pulumi(item))
