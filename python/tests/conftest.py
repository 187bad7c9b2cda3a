import signal
import subprocess
import sys

import pages
import pytest


@pytest.fixture
def command(tmp_path):
    """Runs the command in an empty folder, and checks its exit status."""

    def run(*words, status=0):
        program = [sys.executable, "-m", "chainsim"]
        done = subprocess.run([*program, *words], capture_output=True, text=True, cwd=tmp_path)
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture(scope="session", params=["chromium", "firefox"])
def browser(request):
    if request.param == "firefox" and not pages.find_firefox():
        pytest.skip("Firefox is not installed")
    with getattr(pages, request.param)() as started:
        yield started


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report."""
    page = pages.Page(browser)
    yield lambda name: page.open((tmp_path / name).as_uri())
    page.close()


@pytest.fixture(autouse=True, scope="session")
def ctrl_c_is_heard():
    """A shell starts its background jobs with Ctrl-C ignored."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
