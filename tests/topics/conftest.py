import pytest

from tests.cast import body_of
from tests.workers import run_job


@pytest.fixture
def carry_out(operator):
    """Approves a request, runs its job, and returns the request as the API then shows it."""

    def carry_out(request):
        assert body_of(operator.act("approve", request), 200)["state"] == "running"
        run_job(request)
        return operator.read(f"requests/{request['id']}/")

    return carry_out


@pytest.fixture
def create_owned(lab, developer, carry_out):
    """Makes the lab's topic for `checkout`, with three partitions."""

    def create_owned(**spec):
        done = carry_out(developer.file("topic.create", lab.about(partitions=3, **spec), application="checkout"))
        assert (done["state"], done["error"]) == ("done", "")
        return done

    return create_owned
