"""The content of a synthetic message, which is the same each time it is read."""

import hashlib
import json
from datetime import UTC, datetime

from mqconsole.simulator.model.logs import Message

CHANNELS = ("web", "ios", "android", "store")
CITIES = ("Nanjing", "Shanghai", "Beijing", "Shenzhen", "Chengdu", "Wuhan", "Hangzhou", "Tianjin")
STATUSES = ("accepted", "accepted", "accepted", "pending", "updated", "rejected")


def synthetic_message(topic: str, place: object, offset: int, stored_at: float, size: int) -> Message:
    """A JSON event of about `size` bytes, or of about 250 if that is more."""
    digest = hashlib.blake2b(f"{topic} {place} {offset}".encode(), digest_size=24).digest()
    customer = f"C{int.from_bytes(digest[:3]) % 1_000_000:06}"
    event = {
        "eventId": digest[8:].hex(),
        "type": topic,
        "occurredAt": datetime.fromtimestamp(stored_at, UTC).isoformat(timespec="milliseconds"),
        "customerId": customer,
        "channel": CHANNELS[digest[3] % len(CHANNELS)],
        "city": CITIES[digest[4] % len(CITIES)],
        "status": STATUSES[digest[5] % len(STATUSES)],
    }
    items = [
        {"sku": f"SKU-{(int.from_bytes(digest[6:8]) + 7919 * n) % 100_000:05}", "quantity": 1 + digest[n % 24] % 3}
        for n in range(max(1, (size - 200) // 33))
    ]
    value = json.dumps({**event, "items": items}, separators=(",", ":")).encode()
    headers = (("content-type", b"application/json"), ("trace-id", digest[:16].hex().encode()))
    return Message(customer.encode(), value, headers, round(stored_at * 1000), offset=offset, stored_at=stored_at)
