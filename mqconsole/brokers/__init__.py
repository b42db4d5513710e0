"""The drivers: the only code that speaks a wire protocol to a broker. It knows nothing of Django."""
