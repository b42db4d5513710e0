import pytest

from tests.workers import poll


@pytest.fixture
def look(viewer):
    """Polls a cluster, and returns its coordinator as the API shows it, with the members by key."""

    def look(cluster):
        poll(cluster)
        seen = viewer.find(f"coordinators/?cluster={cluster['name']}")
        return seen | {"members": {member["key"]: member for member in seen["members"]}}

    return look
