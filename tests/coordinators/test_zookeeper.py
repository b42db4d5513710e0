"""ZooKeeper on the simulator, from the brokers' setting to the API."""

from dataclasses import replace
from datetime import timedelta

from django.utils import timezone

from mqconsole.accounts.models import AuditEntry
from mqconsole.clusters.models import Node
from mqconsole.coordinators.sharing import shared_ensembles
from mqconsole.simulator.specs import ClusterSpec, TopicSpec
from tests.cast import body_of, refusal
from tests.coordinators.reading import attention, keys, statuses

LOGS = ClusterSpec("logs", brokers=2, topics=(TopicSpec("clicks"),), mode="zookeeper", coordinators=3)


def test_an_ensemble_is_found_and_followed_until_it_is_lost(simulate, register, look, viewer):
    simulator = simulate(LOGS)
    cluster, (first, second, third) = register(simulator, LOGS), keys(simulator, LOGS)
    sound = look(cluster)
    assert (sound["status"], sound["leader"], sound["may_fail"], sound["chroot"]) == ("ok", first, 1, "/logs")
    assert sound["addresses"] == sorted([first, second, third])
    assert sound["members"][first]["write_rate"] is not None
    assert sound["members"][first]["watches"] > 0

    simulator.control.stop_broker("logs", first)
    elected = look(cluster)
    assert (elected["status"], elected["leader"], elected["may_fail"]) == ("degraded", second, 0)
    assert (elected["epoch"], elected["members"][second]["write_rate"]) == (sound["epoch"] + 1, None)
    assert attention() == [("down", f"ZooKeeper {first}")]
    look(cluster)
    assert viewer.find("clusters/")["status"] == "degraded"

    for key in ("1", "2", second):
        simulator.control.stop_broker("logs", key)
    assert statuses(look(cluster)) == {first: "down", second: "down", third: "degraded"}
    assert attention() == [("unreachable", "logs"), ("down", "ZooKeeper")]

    znodes = viewer.read(f"coordinators/{sound['id']}/history/?member={first}")["series"]["znodes"]["values"]
    assert znodes == [sound["members"][first]["znodes"]] * 2 + [None] * 3


def test_a_frozen_server_is_down_although_its_leader_still_counts_it(simulate, register, look):
    simulator = simulate(LOGS)
    cluster, frozen = register(simulator, LOGS), keys(simulator, LOGS)[2]
    simulator.control.hang_broker("logs", frozen)
    seen = look(cluster)
    assert (seen["status"], seen["may_fail"]) == ("degraded", 0)
    assert seen["problem"] == f"{frozen} did not answer in time."


def test_without_mntr_on_the_whitelist_it_is_unknown_and_says_what_to_add(simulate, register, look):
    spec = replace(LOGS, four_letter_words=(), coordinators=1)
    seen = look(register(simulate(spec), spec))
    [member] = seen["members"].values()
    assert (seen["status"], member["status"], member["watches"], attention()) == ("unknown", "unknown", None, [])
    assert "Add mntr to 4lw.commands.whitelist" in seen["problem"]


def test_an_admin_gives_addresses_where_the_brokers_own_are_out_of_reach(simulate, register, look, admin, operator):
    spare = replace(LOGS, name="spare", coordinators=1)
    simulator = simulate(LOGS, spare)
    cluster, servers, [closed] = register(simulator, LOGS), keys(simulator, LOGS), keys(simulator, spare)
    simulator.control.stop_broker("spare", closed)
    Node.objects.update(settings={"zookeeper.connect": [closed, True]}, settings_read_at=timezone.now() + timedelta(1))
    unseen = look(cluster)
    assert (unseen["status"], statuses(unseen), attention()) == ("unknown", {closed: "unknown"}, [])
    assert "An admin can give other addresses" in unseen["problem"]

    path, form = f"coordinators/{unseen['id']}/", f"/coordinators/{unseen['id']}/addresses/"
    assert operator.patch(path, {"given_addresses": servers}).status_code == 403
    assert operator.browser.post(form, {"given_addresses": servers[0]}).status_code == 403
    assert "not host:port" in refusal(admin.patch(path, {"given_addresses": ["zk1"]}))
    assert "not host:port" in admin.browser.post(form, {"given_addresses": "zk1"}).text

    assert admin.browser.post(form, {"given_addresses": ",".join(servers) + "/logs"}).status_code == 302
    assert (look(cluster)["status"], admin.read(path)["given_addresses"]) == ("ok", servers)
    body_of(admin.patch(path, {"given_addresses": []}), 200)
    assert list(look(cluster)["members"]) == [closed]
    assert AuditEntry.objects.filter(action="coordinator.update").count() == 2


def test_an_ensemble_is_shared_by_two_clusters_but_not_by_two_names_of_one(simulate, register):
    one, other = (replace(LOGS, name=name, name_service="common") for name in ("one", "other"))
    simulator = simulate(one, other, LOGS)
    register(simulator, one)
    register(simulator, LOGS)
    register(simulator, LOGS, name="logs-again")
    assert shared_ensembles() == []
    register(simulator, other)
    [shared] = shared_ensembles()
    assert [(each.cluster.name, each.chroot) for each in shared.coordinators] == [("one", "/one"), ("other", "/other")]
    assert shared.addresses == tuple(sorted(keys(simulator, one)))
