import pytest


@pytest.fixture(autouse=True)
def patient_with_brokers(settings):
    """Real brokers share two cores with the tests, and a slow answer must not pass for a hung broker."""
    settings.BROKER_TIMEOUT_SECONDS = 10
