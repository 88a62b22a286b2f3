"""Registers the judge."""
