"""One poll: read a cluster, bring its rows up to date, work out the figures, and store them."""
