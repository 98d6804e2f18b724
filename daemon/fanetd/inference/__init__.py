"""Loads and runs trained models."""
