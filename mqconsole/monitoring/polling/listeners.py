from django.dispatch import Signal

# Sent after a poll is stored and while its lease is held, with `cluster` (as now stored), `snapshot` and `reached`.
# A listener that fails is logged and stops neither the poll nor the others. Slow work belongs in a task.
polled = Signal()
