"""The poller, what it observed, its history, and the pages that show them."""
