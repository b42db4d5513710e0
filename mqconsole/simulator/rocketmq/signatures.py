"""One account that may do everything, refused in the words of ACL 2.0 from 5.3 on, and of 1.0 before."""

import hmac

from mqconsole.brokers.rocketmq import acl
from mqconsole.brokers.rocketmq.codes import Result
from mqconsole.brokers.rocketmq.frames import Frame
from mqconsole.simulator.model.cluster import Cluster
from mqconsole.simulator.rocketmq.calls import Refusal


def check_signature(cluster: Cluster, frame: Frame) -> None:
    spec, user = cluster.spec, frame.fields.get(acl.ACCESS_KEY)
    if not spec.username:
        return
    expected = acl.signature(frame.fields, frame.body, spec.password)
    if user == spec.username and hmac.compare_digest(frame.fields.get(acl.SIGNATURE, "").encode(), expected.encode()):
        return
    if cluster.release >= (5, 3):
        unknown = f"User:{user} is not found." if user else "username cannot be null."
        raise Refusal(Result.NO_PERMISSION, "check signature failed." if user == spec.username else unknown)
    unknown = f"No acl config for {user}" if user else "No accessKey is configured"
    problem = f"Check signature failed for accessKey={user}" if user == spec.username else unknown
    raise Refusal(Result.SYSTEM_ERROR, f"org.apache.rocketmq.acl.common.AclException: {problem}")
