"""What Celery's workers would do, done in the test's own thread."""

from dataclasses import replace

from mqconsole.monitoring.frames import Frame
from mqconsole.monitoring.models import StoredFrame
from mqconsole.monitoring.polling import poller
from mqconsole.workflow import jobs
from mqconsole.workflow.models import Request
from tests.waiting import wait


def poll(cluster):
    assert poller.poll(cluster["id"], even_if_recent=True)


def run_job(request):
    """Advance a job until it no longer runs, and return its row."""
    wait(lambda: jobs.advance(request["id"]) is None, f"request {request['id']} to end")
    return Request.objects.get(pk=request["id"])


def let_time_pass(seconds):
    """Make every stored reading this much older, so that the next poll sees a trend."""
    for stored in StoredFrame.objects.all():
        frame = Frame.unpack(stored.data)
        stored.at -= seconds
        stored.data = replace(frame, ends_at=frame.ends_at - seconds, commits_at=frame.commits_at - seconds).pack()
        stored.save()


def pause_before(action, operator, monkeypatch):
    """Have the operator pause a job just as its worker turns to this step."""
    begin = jobs._begin_next_step

    def pausing(request, lease):
        if request.steps.filter(state="waiting").values_list("action", flat=True).first() == action:
            assert operator.act("pause", {"id": request.pk}).status_code == 200
        return begin(request, lease)

    monkeypatch.setattr(jobs, "_begin_next_step", pausing)
