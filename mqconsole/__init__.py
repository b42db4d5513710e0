"""One web console for a fleet of Kafka and RocketMQ clusters."""
