"""Reads the Proxmox VE API. It only ever sends GET."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import attrs
from pulse_sessions import PulseError
from pulse_sessions.loading import as_mapping

from pulse_sessions_patrol._http import Server

Row = Mapping[str, Any]


@attrs.frozen
class Api:
    """One cluster."""

    server: Server

    def get(self, *path: object, **parameters: str | float) -> Any:
        """The data at a path, given as its parts. An error names the path."""
        route = "/".join(quote(str(part), safe=":@!") for part in path)
        try:
            return self.server.get_data(route, **parameters)
        except PulseError as error:
            raise PulseError(f"/{route}: {error}") from None

    def rows(self, *path: object, **parameters: str | float) -> list[Row]:
        """The same, for a path that gives a list."""
        if not isinstance(data := self.get(*path, **parameters), list):
            raise PulseError(f"/{'/'.join(map(str, path))}: the reply is not a list")
        return [as_mapping(row) for row in data]
