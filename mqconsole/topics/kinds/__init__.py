"""The kinds of request on a topic. Each gathers facts for its planner, and runs the approved steps."""
