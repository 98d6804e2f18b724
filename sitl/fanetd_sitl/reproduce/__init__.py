"""Runs the experiments of each paper, and sets its claims beside what they measure."""
