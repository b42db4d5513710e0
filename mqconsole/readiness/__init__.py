"""What the loss of a host, rack or data centre would do, and how much headroom each region has."""
