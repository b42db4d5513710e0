from types import SimpleNamespace as Part

import pytest

from mqconsole.brokers.kafka.nodes import quorum_voters
from mqconsole.brokers.kafka.releases import mode_of, release_of

KRAFT = {55: (0, 2)}


@pytest.mark.parametrize(("level", "release"), [(21, "3.9"), (25, "4.0"), (26, "4.0+"), (99, "4.3+"), (1, ""), (0, "")])
def test_the_release_is_told_only_as_closely_as_the_broker_shows_it(level, release):
    assert release_of(KRAFT, {"metadata.version": level}) == release


def test_a_server_that_is_neither_kind_of_kafka_has_no_mode_or_release():
    assert (mode_of({3: (0, 12)}), release_of({3: (0, 12)}, {})) == ("", "")


def voters(*last_fetches):
    states = [Part(replica_id=node, last_fetch_timestamp=at) for node, at in enumerate(last_fetches)]
    quorum = Part(error_code=0, leader_id=0, current_voters=states)
    return [
        node.up for node in quorum_voters(Part(error_code=0, nodes=None, topics=[Part(partitions=[quorum])])).values()
    ]


def test_a_voter_is_judged_by_its_leader_s_clock():
    assert voters(500_000, 499_500, 480_000, -1) == [True, True, False, False]


def test_a_quorum_that_tells_no_times_leaves_its_followers_unknown():
    assert voters(-1, -1) == [True, None]
