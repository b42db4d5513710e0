"""Changing one broker's settings.

A broker answers "done" to unknown names and to values that it can't parse, takes paths as readily as numbers, and then
rewrites its whole configuration file. So nothing is sent unchecked, and everything is read back.
"""

import re
from collections.abc import Mapping

from mqconsole.brokers.errors import Cause, DriverError
from mqconsole.brokers.rocketmq.client import Call, Client
from mqconsole.brokers.rocketmq.codes import Request
from mqconsole.brokers.rocketmq.status import Status, parse_config
from mqconsole.brokers.tunables import SWITCH, Catalogue, OneOf, Shaped, Tunable, Whole

_HOUR = "([01][0-9]|2[0-3])"
# DLedger's store copies these as it starts.
_DLEDGER = ("dledger",)
_MILLISECONDS = Tunable(Whole(1, 600_000))
_THREADS = Tunable(Whole(1, 1024), restart=True)
_BY_HAND = "Edit the broker's configuration file, and restart it."

CATALOGUE = Catalogue(
    tunables={
        "autoCreateSubscriptionGroup": Tunable(SWITCH),
        # The topic that new ones are copied from is made at the start.
        "autoCreateTopicEnable": Tunable(SWITCH, restart_for=("true",)),
        "brokerRole": Tunable(OneOf(("ASYNC_MASTER", "SYNC_MASTER")), fixed_masters_only=True),
        "cleanFileForciblyEnable": Tunable(SWITCH, restart_in=_DLEDGER),
        "deleteWhen": Tunable(
            Shaped(f"{_HOUR}(;{_HOUR}){{0,23}}", "hours of the day, such as 04 or 04;16"), restart_in=_DLEDGER
        ),
        "diskMaxUsedSpaceRatio": Tunable(Whole(10, 95), restart_in=_DLEDGER),
        "enablePropertyFilter": Tunable(SWITCH),
        "fileReservedTime": Tunable(Whole(1, 87_600), restart_in=_DLEDGER),
        "flushDiskType": Tunable(OneOf(("ASYNC_FLUSH", "SYNC_FLUSH")), restart=True),
        "flushIntervalCommitLog": _MILLISECONDS,
        "inSyncReplicas": Tunable(Whole(1, 20)),
        "maxMessageSize": Tunable(Whole(1024, 128 << 20), restart=True),
        "osPageCacheBusyTimeOutMills": _MILLISECONDS,
        "pullMessageThreadPoolNums": _THREADS,
        "sendMessageThreadPoolNums": _THREADS,
        "slaveReadEnable": Tunable(SWITCH),
        "syncFlushTimeout": _MILLISECONDS,
        "traceTopicEnable": Tunable(SWITCH, restart=True),
        "transactionCheckMax": Tunable(Whole(1, 10_000)),
        "waitTimeMillsInSendQueue": _MILLISECONDS,
    },
    refusals={
        "brokerPermission": "It takes a broker out of service, and stays through restarts. Use mqadmin for that.",
        "enableControllerMode": f"The broker's store has to be migrated with it. {_BY_HAND}",
        "enableDLegerCommitLog": f"The broker's store has to be migrated with it. {_BY_HAND}",
        "messageDelayLevel": f"Messages that are waiting would be delivered at other times. {_BY_HAND}",
    },
    own_names=re.compile(
        r"broker(Name|Id|IP\d)|(ha)?[lL]istenPort|bindAddress|haMasterAddress|dLeger(Group|Peers|SelfId)"
        r"|preferredLeaderId|rocketmqHome|\w*(storePath|StorePath|ConfigPath)\w*"
    ),
    resettable=False,
)


def check_node(address: str, status: Status, changes: Mapping[str, str | None]) -> None:
    if unknown := sorted(changes.keys() - status.config.keys()):
        raise DriverError(Cause.INVALID, f"{address} runs a release that has no setting {unknown[0]}.")
    elected = status.is_on("enableDLegerCommitLog") or status.is_on("enableControllerMode")
    if "brokerRole" in changes and (elected or status.config["brokerRole"] == "SLAVE"):
        raise DriverError(Cause.INVALID, f"brokerRole can't be changed on {address}, which is not a fixed master.")


def change_node_settings(client: Client, address: str, changes: Mapping[str, str | None]) -> None:
    body = "".join(f"{name}={value}\n" for name, value in changes.items()).encode()
    client.write(address, Call(Request.UPDATE_BROKER_CONFIG, body=body))
    config = client.ask(address, Call(Request.BROKER_CONFIG)).read(parse_config)
    if ignored := [name for name, value in changes.items() if config.get(name) != value]:
        raise DriverError(Cause.INVALID, f"{address} accepted the change, but ignored {', '.join(ignored)}.")
