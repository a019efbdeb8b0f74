"""Tabular and fuzzy reinforcement learning in which a thousand experiments are one tensor."""
