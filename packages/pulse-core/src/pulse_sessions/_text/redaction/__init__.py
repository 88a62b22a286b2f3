"""Applies the rules of `credentials` to whole sessions and analyses."""
