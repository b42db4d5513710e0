"""Simulated Kafka and RocketMQ clusters that speak the real wire protocols on loopback. It knows nothing of Django."""
