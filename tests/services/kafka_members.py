"""A classic group whose leader hands out nonsense, which no stock client can be made to do."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from kafka.protocol import admin, consumer, metadata

from tests.waiting import wait


class _Client:
    def __init__(self, stack, host, port, name):
        self._socket = stack.enter_context(socket.create_connection((host, port), 60))
        self._replies = stack.enter_context(self._socket.makefile("rb"))
        self._name = name

    def ask(self, request):
        request.with_header(client_id=self._name)
        self._socket.sendall(request.encode(header=True, framed=True))
        reply = self._replies.read(int.from_bytes(self._replies.read(4)))
        return request.header.get_response_class().decode(reply, header=True)


@contextmanager
def garbled_group(endpoints, group, topic, *, rebalancing=False):
    """The client "sound" is assigned partition 0, and the client "garbled" bytes that are no assignment.

    With `rebalancing`, the leader hands out nothing, and the group stays in the middle of its rebalance.
    """
    subscription = consumer.ConsumerProtocolSubscription(version=0, topics=[topic], user_data=b"").encode()
    sound = consumer.ConsumerProtocolAssignment(version=0, assigned_partitions=[(topic, [0])], user_data=b"").encode()

    def join(client, member_id=""):
        return client.ask(
            consumer.JoinGroupRequest[2](group, 60_000, 60_000, member_id, "consumer", [("range", subscription)])
        )

    with ExitStack() as stack, ThreadPoolExecutor(1) as waiter:
        host, _, port = endpoints[0].partition(":")
        found = _Client(stack, host, int(port), "finder").ask(metadata.FindCoordinatorRequest[1](group, 0))
        leader, follower = (_Client(stack, found.host, found.port, name) for name in ("sound", "garbled"))
        leader_id = join(leader).member_id
        joining = waiter.submit(join, follower)
        described = admin.DescribeGroupsRequest[0]([group])
        wait(lambda: len(leader.ask(described).groups[0].members) == 2, "the second member")
        generation, follower_id = join(leader, leader_id).generation_id, joining.result().member_id
        assignments = [(leader_id, sound), (follower_id, b"\x00\x00\x7f\xff\xff\xffnonsense")]
        if not rebalancing:
            assert leader.ask(consumer.SyncGroupRequest[1](group, generation, leader_id, assignments)).error_code == 0
        try:
            yield
        finally:
            for member_id in (leader_id, follower_id):
                leader.ask(consumer.LeaveGroupRequest[1](group, member_id))
