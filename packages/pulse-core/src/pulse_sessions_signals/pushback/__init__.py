"""Finds the turns in which a user pushes back. `hearing.pushback_turns` is the way in."""
