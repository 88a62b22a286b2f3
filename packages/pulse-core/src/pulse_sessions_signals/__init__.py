"""The standard signals: a plugin that ships with the core and uses only its public names. It has no public API."""
