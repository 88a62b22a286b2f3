from pathlib import Path

import pytest

RELEASES = sorted(Path(__file__).parent.glob("data/releases/*"))


@pytest.fixture(params=RELEASES, ids=[folder.name for folder in RELEASES])
def release(request):
    """The folder that record.py wrote for one release."""
    return request.param
