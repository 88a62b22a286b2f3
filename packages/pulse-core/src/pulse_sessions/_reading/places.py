"""The folders and files in which harnesses keep their sessions."""

from pathlib import Path

from pulse_sessions._plugins.descriptors import Loader, resolve
from pulse_sessions._plugins.registry import Registry


def default_places(registry: Registry) -> list[Path]:
    """Where the installed loaders' harnesses keep their sessions."""
    places: list[Path] = []
    for name, loader in sorted(registry.loaders.items()):
        try:
            places += resolve(loader.discover)() if loader.discover else ()
        except Exception as error:
            plugin = registry.owners("pulse_loaders", Loader)[name]
            registry.failures[plugin] = f"its {name} loader cannot discover: {error}"
    return list(dict.fromkeys(places))


def harness_folder_of(path: Path, registry: Registry) -> Path | None:
    """The harness's folder that contains `path`, if any. Check it before writing: Pulse only reads those folders."""
    resolved = path.resolve()
    return next((place for place in default_places(registry) if resolved.is_relative_to(place.resolve())), None)
