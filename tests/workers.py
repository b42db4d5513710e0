"""What Celery's workers would do, done in the test's own thread."""

from mqconsole.monitoring.polling import poller
from mqconsole.workflow.jobs import advance
from mqconsole.workflow.models import Request
from tests.waiting import wait


def poll(cluster):
    assert poller.poll(cluster["id"], even_if_recent=True)


def run_job(request):
    """Advance a job until it no longer runs, and return its row."""
    wait(lambda: advance(request["id"]) is None, f"request {request['id']} to end")
    return Request.objects.get(pk=request["id"])
