"""The jobs on a user's own source and target: `adapt`, its `predict`, and `rank-sources`."""
