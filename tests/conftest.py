import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

for name in [name for name in os.environ if name.startswith(("AWS_", "OPENAI_", "RUBRIC_"))]:
    del os.environ[name]
os.environ.update(
    AWS_ACCESS_KEY_ID="test",
    AWS_SECRET_ACCESS_KEY="test",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
)


@pytest.fixture
def outside_data():
    """The folder of public rubrics and ratings that `OUTSIDE_DATA` names. It is not part of the project."""
    folder = os.environ.get("OUTSIDE_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("OUTSIDE_DATA does not name a folder")
    return Path(folder)
