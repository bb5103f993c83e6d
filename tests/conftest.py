import os
import signal

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# torch's idle threads spin, which nearly doubles a model's time while another test uses the second core.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

# A test run in the background inherits an ignored SIGINT, and would pass it on to the commands.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _private_vote_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("RUBRIC_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(autouse=True)
def _fixed_terminal_width(monkeypatch):
    """Tables are split to fit the terminal, so their text would depend on where the tests run."""
    monkeypatch.setenv("COLUMNS", "140")
