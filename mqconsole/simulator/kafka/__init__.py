"""The Kafka front end. Requests are kafka-python's objects; replies are dictionaries with its field names."""
