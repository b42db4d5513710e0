import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from hypothesis import given, settings
from hypothesis import strategies as st

from mqconsole.brokers.engines import DRIVERS
from mqconsole.brokers.errors import DriverError
from mqconsole.clusters.models import Node
from mqconsole.tuning.explanations import EXPLANATIONS
from tests.cast import refusal
from tests.tuning.doing import make_region, setting

CATALOGUES = [driver.catalogue for driver in DRIVERS.values()]


def test_differences_come_first_and_what_is_a_nodes_own_is_none(logs, trade, viewer):
    rows = viewer.list("broker-settings/?cluster=logs&limit=1000")
    states = {row["name"]: row["state"] for row in rows}

    assert [name for name, state in states.items() if state == "differs"] == [rows[0]["name"]] == ["num.io.threads"]
    assert [(share["value"], len(share["nodes"])) for share in rows[0]["values"]] == [("16", 1), ("8", 2)]
    assert (states["node.id"], states["listeners"], states["ssl.key.password"]) == ("own", "own", "secret")
    assert "hunter22" not in str(rows)
    assert viewer.list("broker-settings/?cluster=trade&state=differs") == []
    assert setting(viewer, "trade", "brokerRole")["state"] == "own"
    assert "cluster" in refusal(viewer.get("broker-settings/"))

    make_region(logs, "safe", "reliability", ["1", "2"])
    assert setting(viewer, "logs", "num.io.threads", "region=safe")["state"] == "same"
    drifted = viewer.list("broker-settings/?cluster=logs&state=drift")
    assert {row["name"]: row["values"][0]["expected"] for row in drifted} == {
        "log.flush.interval.messages": "1",
    }

    Node.objects.filter(key="3").update(settings=None)
    assert viewer.read("broker-settings/?cluster=logs")["unread"] == [Node.objects.get(key="3").address]
    assert setting(viewer, "logs", "num.io.threads")["state"] == "same"


def test_the_page_searches_and_costs_the_same_for_sixty_brokers(logs, viewer):
    url = reverse("broker-settings", args=[logs["id"]])
    found = viewer.page(f"{url}?q=power+cut")
    assert "log.flush.interval.messages" in found
    assert "num.io.threads" not in found
    assert "No match" in viewer.page(f"{url}?q=nothing-like-it")
    assert "Select a valid choice" in viewer.page(f"{url}?region=nowhere")
    make_region(logs, "safe", "reliability", ["1"])

    def queries():
        with CaptureQueriesContext(connection) as captured:
            assert "Bring safe" not in viewer.page(url)
        return len(captured)

    few, node = queries(), Node.objects.get(key="1")
    for number in range(4, 61):
        node.pk, node.key, node.broker = None, str(number), str(number)
        node.save()

    assert queries() == few
    assert "59 brokers" in viewer.page(url)


@pytest.mark.parametrize("catalogue", CATALOGUES)
def test_whatever_can_be_changed_is_explained(catalogue):
    assert catalogue.tunables.keys() <= EXPLANATIONS.keys()


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.sampled_from([(catalogue, name) for catalogue in CATALOGUES for name in catalogue.tunables]),
    st.text() | st.from_regex(r"\s?(0?[0-9]{1,3}|TRUE|sync_flush|04;16)\s?(a=b)?", fullmatch=True),
)
def test_a_value_that_passes_is_one_plain_word_and_passes_again(choice, text):
    catalogue, name = choice
    try:
        checked = catalogue.checked({name: text})
    except DriverError:
        return
    assert checked[name].isascii()
    assert checked[name].strip("-").replace("_", "").replace(";", "").isalnum()
    assert catalogue.checked(checked) == checked
