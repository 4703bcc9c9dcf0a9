"""Runs random statements on Quoit and on Cassandra, and compares the answers."""
