import os
from pathlib import Path

import hypothesis
import pytest

SHARED = Path(__file__).parents[2] / "shared" / "data"

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def kernel_cache(tmp_path_factory):
    """Kernels are compiled once for the whole run, and for the processes that it starts."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRAVAD_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("GRAVAD_STRAIN_DIR", raising=False)
        yield


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("GRAVAD_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip(f"real data are not in {SHARED}")
    return SHARED


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter.stats.get("skipped"):
        reporter.write_line("\nIn CI every test must run, and some were skipped.")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
