import pytest

from tests.inventory import fleet


@pytest.fixture
def shop(db):
    return fleet.kafka()


@pytest.fixture
def pay(db):
    return fleet.rocketmq()
