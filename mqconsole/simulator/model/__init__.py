"""What both engines share: nodes, replicas, logs, traffic and groups. No wire protocol, socket or file."""
