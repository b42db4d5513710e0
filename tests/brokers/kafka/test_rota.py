from mqconsole.brokers.errors import Cause, DriverError
from mqconsole.brokers.kafka.groups import Listing
from mqconsole.brokers.kafka.members import Membership
from mqconsole.brokers.kafka.rota import GROUPS_PER_POLL, MAX_AGE_SECONDS, MemberRota


def groups(count):
    return [Listing(f"group-{number}", 1, "classic", "consumer", "stable") for number in range(count)]


def poll(rota, live, now):
    """Return the names asked about, and the time at which each group's members were read."""
    due = rota.due(live, now)
    merged = rota.merge(live, {listing.name: Membership((), (), {"at": now}) for listing in due}, now)
    return {listing.name for listing in due}, {name: found.subscriptions["at"] for name, found in merged.items()}


def test_a_small_cluster_is_read_whole_at_every_poll():
    rota, live = MemberRota(), groups(GROUPS_PER_POLL)
    assert [len(poll(rota, live, now)[0]) for now in (0, 1, 2)] == [GROUPS_PER_POLL] * 3


def test_a_large_cluster_is_read_in_even_shares_and_nothing_grows_too_old():
    rota, live = MemberRota(), groups(3000)
    assert len(poll(rota, live, 0)[0]) == 3000
    for now in range(10, 200, 10):
        asked, read_at = poll(rota, live, now)
        assert 500 <= len(asked) <= 1001
        assert len(read_at) == 3000
        assert now - min(read_at.values()) < MAX_AGE_SECONDS


def test_a_group_that_is_new_moved_or_rebalancing_does_not_wait_its_turn():
    rota, live = MemberRota(), groups(1000)
    poll(rota, live, 0)
    live[-1] = live[-1]._replace(state="preparingrebalance")
    live[-2] = live[-2]._replace(coordinator=2)
    live.append(live[0]._replace(name="new"))
    assert poll(rota, live, 1)[0] >= {"group-999", "group-998", "new"}
    asked, _ = poll(rota, live, 2)
    assert asked & {"group-999", "group-998", "new"} == {"group-999"}


def test_a_failed_reading_replaces_the_old_one_and_is_tried_again():
    rota, live = MemberRota(), groups(1000)
    poll(rota, live, 0)
    failure = DriverError(Cause.UNAVAILABLE, "It has moved.")
    assert rota.merge(live, {"group-999": failure}, 1)["group-999"] is failure
    assert "group-999" in poll(rota, live, 2)[0]
