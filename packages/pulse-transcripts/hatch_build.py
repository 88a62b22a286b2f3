"""Adds the package `pulse_sessions_prices` to the wheel.

Importing genai-prices takes about a second and over 100 MB, which every worker of a scan would pay. So it runs once,
here, and Pulse needs neither it nor its HTTP client afterwards.
"""

import importlib.metadata
import json
import runpy
import tempfile
import zlib
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class PricesHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        library = importlib.metadata.distribution("genai-prices")
        catalogue = runpy.run_path(str(Path(self.root) / "price_catalogue.py"))["catalogue"]()
        data = json.dumps(catalogue, separators=(",", ":"))
        summary = f'"""Token rates from genai-prices {library.version}."""'
        files = {
            "__init__.py": f"{summary}\n\nCHECKSUM = {zlib.crc32(data.encode())}\n",
            "catalogue.json": data,
            "py.typed": "",
            "LICENSE": "".join(file.read_text() for file in library.files or () if file.name.startswith("LICENSE")),
        }
        self._folder = tempfile.TemporaryDirectory()
        for name, content in files.items():
            path = Path(self._folder.name) / name
            path.write_text(content, "utf-8")
            build_data["force_include"][str(path)] = f"pulse_sessions_prices/{name}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._folder.cleanup()
