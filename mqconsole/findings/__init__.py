"""What is at risk, judged against the profiles: each finding with its evidence and its fix."""
