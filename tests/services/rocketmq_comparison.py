"""The comparison cluster, on which a poll is timed beside RocketMQ's own tools."""

from concurrent.futures import ThreadPoolExecutor

MESSAGES_PER_QUEUE = 3
COMMITTED = 1
TOPICS_PER_GROUP = 4


def fill_comparison_cluster(clients, topics=1000, groups=500, queues=4):
    """Make topics on every master, and idle groups that have each committed on four. Return each group's lag by name.

    Each group also gets the retry topic that its first consumer would have made, since mqadmin finds groups by those.
    """
    names = [f"topic-{number:04}" for number in range(topics)]
    read = {
        f"group-{number:04}": [names[(number * TOPICS_PER_GROUP + step) % topics] for step in range(TOPICS_PER_GROUP)]
        for number in range(groups)
    }

    def fill(address):
        with clients.link(address) as link:
            for name in names:
                link.update_topic(name, queues)
                for queue in list(range(queues)) * MESSAGES_PER_QUEUE:
                    link.send(name, queue)
            for group, its_topics in read.items():
                link.update_group(group)
                link.update_topic(f"%RETRY%{group}", 1)
                for name in its_topics:
                    for queue in range(queues):
                        link.commit(group, name, queue, COMMITTED)

    masters = clients.masters()
    with ThreadPoolExecutor(len(masters)) as fillers:
        list(fillers.map(fill, masters.values()))
    return dict.fromkeys(read, TOPICS_PER_GROUP * len(masters) * queues * (MESSAGES_PER_QUEUE - COMMITTED))
