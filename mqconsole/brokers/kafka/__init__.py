"""The Kafka driver. Start at `driver`; `session` says how one call reaches the brokers."""
