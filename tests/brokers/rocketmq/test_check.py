import pytest

from mqconsole.brokers.connection import Security
from mqconsole.brokers.errors import Cause
from tests.services.listeners import answering_server, line_reading_http_server


def only_problem(driver):
    report = driver.check_connection()
    [problem] = report.problems
    assert not report.usable
    return problem


def test_kafka_is_recognised(simulator, connect):
    problem = only_problem(connect(endpoints=tuple(simulator.endpoints("kafka"))))
    assert (problem.cause, "is a Kafka broker" in problem.message) == (Cause.WRONG_ENGINE, True)


def test_a_broker_s_port_is_recognised(connect, second_master):
    assert "is a RocketMQ broker" in only_problem(connect(endpoints=(second_master,))).message


def test_a_web_server_that_waits_for_a_whole_line_is_recognised(connect):
    with line_reading_http_server() as address:
        assert "is a web server" in only_problem(connect(endpoints=(address,))).message


@pytest.mark.parametrize(
    ("answer", "security", "cause"),
    [
        (b"", Security(), Cause.WRONG_ENGINE),
        (b"SSH-2.0-OpenSSH\r\n", Security(), Cause.WRONG_ENGINE),
        (b"\x15\x03\x03\x00\x02\x02\x50", Security(), Cause.TLS),
        (b"", Security(tls=True), Cause.TLS),
        (b"", Security(tls=True, ca_certificate="not PEM"), Cause.TLS),
    ],
)
def test_other_strangers_and_tls_mistakes_get_their_cause(connect, answer, security, cause):
    with answering_server(answer) as address:
        assert only_problem(connect(endpoints=(address,), security=security)).cause is cause


def test_a_wrong_cluster_name_is_answered_with_the_right_one(connect):
    assert "no cluster called shpo, only shop" in only_problem(connect(identity="shpo")).message


def test_an_advertised_address_that_does_not_answer_is_named(simulator, connect, second_master):
    simulator.control.hang_broker("shop", second_master)
    report = connect(timeout=1).check_connection()
    assert report.usable
    assert [(problem.cause, problem.address) for problem in report.problems] == [
        (Cause.ADVERTISED_ADDRESS, second_master)
    ]


@pytest.mark.parametrize("security", [Security(), Security(username="console", password="wrong")])
def test_missing_or_wrong_keys_are_named_by_every_broker(connect, security):
    report = connect("guarded", security=security).check_connection()
    assert (report.usable, [problem.cause for problem in report.problems]) == (False, [Cause.AUTHENTICATION] * 3)
