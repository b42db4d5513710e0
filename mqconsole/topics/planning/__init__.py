"""Planners: facts in, a plan out. They touch neither the database nor a broker."""
