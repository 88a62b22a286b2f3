"""Merges Pulse's own exports into a scan. A scan that meets no export imports none of this."""
