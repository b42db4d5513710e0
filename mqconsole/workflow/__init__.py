"""Requests, approvals and jobs. It knows no cluster: each kind of request brings its own plan and steps."""
