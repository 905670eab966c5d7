import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def real_data():
    """The folder of published cases and other tools' files, which is not part of the project."""
    folder = os.environ.get("SYMRSV_TEST_DATA")
    if not folder:
        pytest.skip("SYMRSV_TEST_DATA is not set")
    return Path(folder)
