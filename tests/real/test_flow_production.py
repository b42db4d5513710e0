"""What only production mode can suffer, on real PostgreSQL and Redis. The brokers are simulated."""

import signal
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from websockets import ConnectionClosed, InvalidStatus

from mqconsole.simulator.control import RequestKind
from mqconsole.simulator.process import SimulatorProcess
from mqconsole.simulator.specs import ClusterSpec, FleetSpec, TopicSpec
from tests.services.console import Console
from tests.services.pages import crawl, next_drawing, open_socket, wait_for_pushes
from tests.services.postgres import Postgres
from tests.services.redis import Redis
from tests.waiting import wait

pytestmark = pytest.mark.real


@pytest.fixture(scope="module")
def simulator(tmp_path_factory):
    fleet = FleetSpec((ClusterSpec("shop", topics=(TopicSpec("orders", rate=100),)),))
    with SimulatorProcess(fleet, tmp_path_factory.mktemp("simulator")) as simulator:
        yield simulator


@pytest.fixture(scope="module")
def console(simulator, tmp_path_factory):
    folder = tmp_path_factory.mktemp("console")
    with (
        Postgres() as postgres,
        Redis(folder) as redis,
        Console(folder, production=(postgres, redis), POLL_SECONDS=1, BROKER_TIMEOUT_SECONDS=20) as console,
    ):
        console.hire_staff().admin.register("shop", "kafka", simulator.endpoints("shop"))
        yield console


def apply_for(console, name):
    return console.developer.apply("topic.create", "checkout", name=name)


def wait_for_a_poll(console):
    (before,) = console.admin.list("clusters/")
    console.admin.wait_for("clusters/", lambda cluster: cluster["polled_at"] > before["polled_at"])


def test_a_job_whose_worker_is_killed_is_finished_by_another(console, simulator):
    request = apply_for(console, "half-made")
    # The topic is made, and the worker dies before it hears so.
    simulator.control.delay_next("shop", RequestKind.CREATE_TOPIC, 20, applied=True)
    console.operator.post(f"requests/{request['id']}/approve/")
    console.admin.wait_for("topics/", name="half-made")
    console.worker.stop(signal.SIGKILL)
    interrupted = console.admin.get(f"requests/{request['id']}/")
    assert [step["state"] for step in interrupted["steps"]][:2] == ["done", "running"]

    console.worker = console.start_worker()
    outcome = console.admin.outcome(request)
    assert outcome["state"] == "done", outcome
    assert [step["attempts"] for step in outcome["steps"]][:2] == [1, 2]
    assert console.admin.wait_for("topics/", name="half-made")["application"] == "checkout"
    wait_for_a_poll(console)


def test_approvals_at_once_run_the_job_once_though_two_workers_listen(console):
    approvers = [console.admin, console.operator] * 3
    together = Barrier(len(approvers))

    def approve(approver, request):
        together.wait()
        return approver.call("POST", f"requests/{request['id']}/approve/", {}).status

    with console.start_worker("--queue", "jobs"), ThreadPoolExecutor(len(approvers)) as threads:
        for number in range(3):
            request = apply_for(console, f"contested-{number}")
            assert sorted(threads.map(approve, approvers, [request] * len(approvers))) == [200] + [409] * 5
            outcome = console.admin.outcome(request)
            assert outcome["state"] == "done", outcome
            assert outcome["steps"][1]["attempts"] == 1
            assert len(console.admin.list("audit/", action="request.approve", q=f"contested-{number}")) == 1


def test_without_redis_pages_answer_and_an_approval_is_kept_and_all_recovers(console):
    _, redis = console.production
    request = apply_for(console, "made-later")
    topic = f"/topics/{console.admin.wait_for('topics/', name='orders')['id']}/"
    with open_socket(console.admin, "/topics/") as stays_open, open_socket(console.admin, topic) as left_meanwhile:
        next_drawing(stays_open)
        next_drawing(left_meanwhile)
        redis.stop()
        try:
            assert "/inbox/" in crawl(console.admin)
            assert console.operator.post(f"requests/{request['id']}/approve/")["state"] == "running"
            left_meanwhile.close()
            with pytest.raises(InvalidStatus, match="403"):
                open_socket(console.admin, "/")
        finally:
            redis.start()
        assert console.admin.outcome(request)["state"] == "done"
        next_drawing(stays_open, "made-later")
        wait_for_pushes(stays_open)
        with open_socket(console.admin, topic) as opened_again:
            wait_for_pushes(opened_again)


def test_health_follows_the_database_and_polling_resumes_after_its_restart(console):
    postgres, _ = console.production
    postgres.stop()
    try:
        assert console.admin.call("GET", "/healthz").status == 503
    finally:
        postgres.start()
    wait(lambda: console.admin.call("GET", "/healthz").status == 200, "the console to be healthy", 60)
    wait_for_a_poll(console)
    assert console.operator.approve(apply_for(console, "after-restart"))["state"] == "done"


def test_a_change_of_access_in_one_web_process_closes_sockets_in_another(console):
    user = console.admin.post("users/", username="leaver", role="viewer")
    console.passwords["leaver"] = user["password"]
    with console.spawn("serve", "--port", 0) as second:
        leaver = console.sign_in("leaver")
        leaver.url = second.wait_for(r"is at (\S+)/ ")[1]
        with open_socket(leaver, "/") as socket:
            next_drawing(socket)
            console.admin.patch(f"users/{user['id']}/", is_active=False)
            with pytest.raises(ConnectionClosed, match="4403"):
                next_drawing(socket, "nothing that a page holds")


def test_each_process_ends_cleanly_on_sigterm(console):
    assert [process.stop() for process in (console.web, console.worker, console.beat)] == [0, 0, 0]
    console.start_web()
    console.worker, console.beat = console.start_worker(), console.spawn("beat")
    wait_for_a_poll(console)
