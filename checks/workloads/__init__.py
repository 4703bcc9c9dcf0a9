"""What clients ask of a cluster under faults. Each workload judges its own history."""
