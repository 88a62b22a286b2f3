"""What only the user can allow: secrets, files to upload and origins to open. No tool call can widen these."""

import re
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import attrs
from pulse_sessions import PulseError, Settings

from pulse_sessions_browser.maps.model import ScreenMap, origin_of

_SECRET_PREFIX = "PULSE_SECRET_"
_ORIGIN_SUFFIX = "_ORIGIN"


@attrs.frozen
class Secret:
    """A password, and the only origin that may get it."""

    value: str = attrs.field(repr=False)
    origin: str


@attrs.frozen
class Permissions:
    """Reads the user's settings and the server's environment."""

    settings: Settings

    def secret_values(self) -> list[str]:
        variables = self.settings.environment.items()
        return [value for name, value in variables if _is_secret_variable(name) and value.strip()]

    def secret(self, name: str) -> Secret:
        variable = _SECRET_PREFIX + re.sub(r"\W", "_", name).upper()
        value = self.settings.environment.get(variable, "")
        if not value.strip() or not _is_secret_variable(variable):
            raise PulseError(f"there is no secret '{name}': set {variable} and {variable}{_ORIGIN_SUFFIX} for Pulse")
        if not (origin := origin_of(self.settings.environment.get(variable + _ORIGIN_SUFFIX, ""))):
            raise PulseError(f"set {variable}{_ORIGIN_SUFFIX} to the secret's origin, such as https://shop.example")
        return Secret(value, origin)

    def file(self, name: str) -> Path:
        """A file in the upload folder. Errors leave out its name, as they do any input's value."""
        if not (setting := self.settings.get("browser.upload_dir", str)):
            raise PulseError("uploads are off: set PULSE_BROWSER_UPLOAD_DIR to a folder whose files may be uploaded")
        try:
            folder = Path(setting).expanduser().resolve()
            path = (folder / name).resolve()
            if path.is_relative_to(folder) and path.is_file():
                return path
        except (OSError, ValueError, RuntimeError):
            pass  # Not a usable path, which gets the same answer as a missing file.
        raise PulseError(f"there is no such file in the upload folder, {setting}")

    def origins(self, screen_map: ScreenMap) -> set[str]:
        """The app's origins: where Pulse itself saw its screens, and those that the user listed."""
        seen = [screen.url for screen in screen_map.screens if screen.lines and not screen.temporary]
        return set(map(origin_of, [*seen, *(self.settings.get("browser.origins", list) or [])])) - {""}

    def address(self, url: str, base: str, screen_map: ScreenMap) -> str:
        """The full address, if it is on one of the app's origins."""
        try:
            address = urljoin(base, url.strip())
            has_credentials = "@" in urlsplit(address).netloc
        except ValueError:
            address, has_credentials = "", False
        origins = self.origins(screen_map)
        if has_credentials or origin_of(address) not in origins:
            raise PulseError(
                f"refused to open the address: it must be on one of the app's origins "
                f"({', '.join(sorted(origins)) or 'none yet'}), with no credentials. PULSE_BROWSER_ORIGINS adds others"
            )
        return address


def _is_secret_variable(name: str) -> bool:
    return name.startswith(_SECRET_PREFIX) and not name.endswith(_ORIGIN_SUFFIX)
