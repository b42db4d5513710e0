"""What the console's account may not do, found by reading alone."""

from collections.abc import Iterator
from typing import Any

from mqconsole.brokers.connection import MissingPermission
from mqconsole.brokers.errors import Cause
from mqconsole.brokers.rocketmq.client import Call, Client
from mqconsole.brokers.rocketmq.codes import Request
from mqconsole.brokers.rocketmq.names import UNUSED_NAME
from mqconsole.brokers.rocketmq.survey import Master

# A name that does not exist is covered only by a rule for every name.
_READS = (
    (
        Call(Request.TOPIC_STATS, {"topic": UNUSED_NAME}),
        MissingPermission("Get on Topic:*", "Offsets, TPS and lag are unknown for topics that no other rule covers."),
    ),
    (
        Call(Request.CONSUMER_CONNECTIONS, {"consumerGroup": UNUSED_NAME}),
        MissingPermission("Get on Group:*", "Members are unknown for groups that no other rule covers."),
    ),
    (
        Call(Request.ALL_PRODUCERS),
        MissingPermission("Get on Cluster:*", "Producers can't be named, and write permissions can't be checked."),
    ),
)
_WRITES = {
    "Create": MissingPermission("Create on Topic:*", "Topics that no other rule covers can't be created or changed."),
    "Delete": MissingPermission("Delete on Topic:*", "Topics that no other rule covers can't be deleted."),
}
_ADMIN = MissingPermission("admin: true in plain_acl.yml", "Topics can't be created, changed or deleted.")


def missing_permissions(client: Client, master: Master) -> list[MissingPermission]:
    if master.status.is_on("authorizationEnabled"):
        return list(_missing_rules(client, master.address))
    if master.status.is_on("aclEnable") and not client.connection.read_only:
        reply = client.ask(master.address, Call(Request.PLAIN_ACL_ACCOUNTS))
        if not reply.error and reply.json(lambda acl: _lacks_admin(acl, client.connection.security.username)):
            return [_ADMIN]
    return []


def _lacks_admin(acl: Any, access_key: str) -> bool:
    return any(account["accessKey"] == access_key and not account.get("admin") for account in acl["plainAccessConfigs"])


def _missing_rules(client: Client, address: str) -> Iterator[MissingPermission]:
    for reply, (_, permission) in zip(client.ask_all(address, [call for call, _ in _READS]), _READS, strict=True):
        if (error := reply.error) and error.cause is Cause.PERMISSION:
            yield permission
    if client.connection.read_only:
        return
    username = client.connection.security.username
    user, rules = client.ask_all(
        address,
        [Call(Request.ACL_USER, {"username": username}), Call(Request.ACL_RULES, {"subject": f"User:{username}"})],
    )
    if user.error or rules.error or not user.frame.body or user.json(lambda found: found["userType"] == "Super"):
        return
    allowed = rules.json(_actions_on_every_topic) if rules.frame.body else set()
    yield from (permission for action, permission in _WRITES.items() if not allowed & {action, "All"})


def _actions_on_every_topic(rules: Any) -> set[str]:
    return {
        action
        for policy in rules["policies"]
        for entry in policy["entries"]
        if entry["resource"] in ("Topic:*", "*") and entry["decision"] == "Allow"
        for action in entry["actions"]
    }
