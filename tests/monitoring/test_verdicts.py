import pytest

from mqconsole.monitoring.evidence import sentence
from mqconsole.monitoring.verdicts import Evidence, Reason, judge
from tests.shops import on_kafka
from tests.workers import let_time_pass

# Three partitions, all watched and moving, with two seconds of traffic unread.
BUSY = Evidence("classic", 2, 0, 0, 3, 0, 3, 0, 3, lag=200, growth=0, tps_in=100, tps_out=100)

CASES = {
    "a busy group always has some lag": ({}, "ok", Reason.KEEPING_UP),
    "all is read": ({"backlogged": 0, "lag": 0, "advanced": 0}, "ok", Reason.CAUGHT_UP),
    "all is read, and the consumers have left": ({"backlogged": 0, "lag": 0, "members": 0}, "ok", Reason.CAUGHT_UP),
    "a few messages on a quiet topic": ({"lag": 50, "tps_in": 0.1, "tps_out": 0.1}, "ok", Reason.KEEPING_UP),
    "it commits without being a member": ({"members": 0}, "ok", Reason.KEEPING_UP),
    "it is about to catch up": ({"lag": 9000, "growth": -9000, "tps_out": 250}, "ok", Reason.KEEPING_UP),
    "it reads more slowly than is written": ({"lag": 4000, "growth": 3000}, "behind", Reason.GROWING),
    "it keeps pace an hour late": ({"lag": 360_000}, "behind", Reason.BACKLOG),
    "no commit moves": ({"stuck": 3, "advanced": 0}, "stalled", Reason.STUCK),
    "one partition is stuck": ({"stuck": 1, "advanced": 2}, "stalled", Reason.STUCK),
    "stuck, with unknown members": ({"stuck": 3, "advanced": 0, "members": None}, "stalled", Reason.STUCK),
    "stuck, beside a dead broker": ({"stuck": 1, "unreadable": 1}, "stalled", Reason.STUCK),
    "the consumers have left a backlog": ({"stuck": 3, "advanced": 0, "members": 0}, "stopped", Reason.NO_MEMBERS),
    "a commit went back": ({"rewound": 1, "stuck": 1}, "rewound", Reason.WENT_BACK),
    "all that can be seen is read": ({"unreadable": 1, "backlogged": 0, "lag": 0}, "unknown", Reason.UNREADABLE),
    "a commit is past the end": ({"ahead": 1}, "unknown", Reason.AHEAD),
    "it has never committed": ({"lag": None}, "unknown", Reason.NO_COMMITS),
    "it is a broadcast group": ({"lag": None, "kind": "broadcast"}, "unknown", Reason.OWN_OFFSETS),
    "it was seen for the first time": ({"advanced": 0, "watched": 0}, "unknown", Reason.WATCHING),
    "its traffic is not known yet": ({"tps_in": None}, "unknown", Reason.WATCHING),
}


@pytest.mark.parametrize(("changes", "status", "reason"), CASES.values(), ids=CASES)
def test_verdict(changes, status, reason):
    verdict = judge(BUSY._replace(**changes))
    assert (verdict.status, verdict.reason) == (status, reason)


def test_every_reason_has_words_of_its_own():
    assert len({sentence(reason, 2, "") for reason in Reason}) == len(Reason)


@on_kafka
def test_offset_of_a_transactions_marker_is_no_stall(lab):
    """Three records and a marker, all read: the end is 4 and the commit 3."""
    lab.create_by_hand()
    lab.produce(4)
    lab.commit(lab.name, 3)
    lab.poll()
    let_time_pass(60)
    lab.poll()
    assert [lab.group(lab.name)[name] for name in ("lag", "status")] == [1, "ok"]
