"""Advancing a batch of runs: random streams, tables, the step, and the routes that execute it."""
