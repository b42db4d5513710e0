"""Users, teams, applications, tokens and the audit log."""
