"""Learners, and how they are evaluated."""
