"""One suite for both drivers, on the simulator and on real brokers. Where those two differ, the simulator is wrong.

`<engine>_targets` has two context managers, `simulated(folder)` and `real(folder)`, that each yield a `Target`.
"""

import importlib
import uuid

import pytest

from mqconsole.brokers.engines import open_driver

TARGETS = [
    pytest.param((engine, kind), id=f"{kind}-{engine}", marks=[pytest.mark.real] if kind == "real" else [])
    for engine in ("kafka", "rocketmq")
    for kind in ("simulated", "real")
]


# Of package scope, so that one cluster runs at a time and none outlives the suite.
@pytest.fixture(scope="package", params=TARGETS)
def target(request, tmp_path_factory):
    engine, kind = request.param
    start = getattr(importlib.import_module(f"tests.contract.{engine}_targets"), kind)
    with start(tmp_path_factory.mktemp(f"{kind}-{engine}")) as target:
        yield target


@pytest.fixture
def driver(target):
    with open_driver(target.connection) as driver:
        yield driver


@pytest.fixture
def name():
    """A topic name that no other test uses."""
    return f"topic-{uuid.uuid4().hex[:12]}"


@pytest.fixture
def group():
    return f"group-{uuid.uuid4().hex[:12]}"


@pytest.fixture
def topic(target, name):
    """An empty topic with one partition on each broker."""
    target.create_topic(name)
    return name
