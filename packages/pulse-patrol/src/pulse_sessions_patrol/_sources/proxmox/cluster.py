"""A Proxmox VE cluster: its nodes, running guests and storage."""

import contextlib
import statistics
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import attrs
from pulse_sessions import CannotLook, PulseError, Settings
from pulse_sessions.loading import as_mapping

from pulse_sessions_patrol._http import Server
from pulse_sessions_patrol._setting_names import check_keys
from pulse_sessions_patrol._sources.proxmox.api import Api, Row
from pulse_sessions_patrol._sources.proxmox.disks import disks
from pulse_sessions_patrol._sources.proxmox.vzdump import Backups
from pulse_sessions_patrol._units import SUSTAINED_S, as_number, free_space, percent
from pulse_sessions_patrol.sources import Context, Resource

_KINDS = {"node": "node", "qemu": "vm", "lxc": "container"}
_CRASHED = ("io-error", "internal-error", "guest-panicked")  # QEMU has frozen it, as when its storage is full.
_WINDOW_ROWS = 15  # The hour view has one row a minute.
_FEWEST_SAMPLES = 5


def collect(context: Context) -> Iterator[Resource]:
    """The storage, nodes, running guests, backup jobs and drives."""
    url, token = _credentials(context.settings)
    headers = {"Authorization": f"PVEAPIToken={token}"}
    ca_file = context.settings.get("patrol.proxmox.ca_file", str)
    api = Api(Server.at(url, headers=headers, ca_file=ca_file))
    with ThreadPoolExecutor(4) as pool:
        rows = api.rows("cluster", "resources")
        nodes = [row for row in rows if row.get("type") == "node"]
        if not nodes:
            raise PulseError("the token can see no nodes; give it the PVEAuditor role on /")
        online = [str(row.get("node")) for row in nodes if row.get("status") == "online"]
        guests = [row for row in rows if _is_running_guest(row)]
        storages = [row for row in rows if row.get("type") == "storage" and row.get("node") in online]
        backups = Backups(api, online, storages, guests, context.now)
        yield from _storage(storages)
        yield from pool.map(lambda row: _machine(api, row), nodes)
        for row, guest in zip(guests, pool.map(lambda row: _machine(api, row), guests), strict=True):
            yield backups.added_to(guest, row)
        yield from _guests_in_trouble(rows, online)
        yield from backups.resources
        for node in online:
            yield from disks(api, node, context)


def _credentials(settings: Settings) -> tuple[str, str]:
    check_keys(settings, "patrol.proxmox")
    url, token = settings.get("patrol.proxmox.url", str), settings.get("patrol.proxmox.token", str)
    if not (url or token or settings.table("patrol.proxmox")):
        raise CannotLook("not set up")
    if not url or not url.lower().startswith("https://"):
        raise PulseError("patrol.proxmox.url must be like https://HOST:8006; the token is never sent in the clear")
    token = (token or "").strip().removeprefix("PVEAPIToken=")
    if not ("!" in token and "=" in token and token.isascii() and token.isprintable()):
        raise PulseError("patrol.proxmox.token must be the token's whole id (USER@REALM!NAME), then =, then its value")
    return url.rstrip("/").removesuffix("/api2/json") + "/api2/json", token


def _is_running_guest(row: Row) -> bool:
    return row.get("type") in ("qemu", "lxc") and row.get("status") == "running" and not as_number(row.get("template"))


def _guests_in_trouble(rows: list[Row], online: list[str]) -> Iterator[Resource]:
    """Those that are not running although nobody stopped them. An offline node's finding covers its guests."""
    for row in rows:
        if row.get("type") in ("qemu", "lxc") and row.get("node") in online and not as_number(row.get("template")):
            guest = Resource(id=str(row.get("id")), kind=_KINDS[row["type"]], name=str(row.get("name") or ""))
            said = f"the cluster reports it as {row.get('status')}"
            if row.get("status") in _CRASHED:
                yield attrs.evolve(guest, reachable=False, detail=said)
            elif row.get("status") == "unknown":
                yield attrs.evolve(guest, problem=said)


def _machine(api: Api, row: Row) -> Resource:
    is_node = row["type"] == "node"
    name = str(row.get("name") or row.get("node" if is_node else "id"))
    machine = Resource(id=str(row.get("id")), kind=_KINDS[row["type"]], name=name)
    if is_node and row.get("status") != "online":
        return attrs.evolve(machine, reachable=False, detail=f"the cluster reports it as {row.get('status')}")
    if is_node and "maxmem" not in row:
        return attrs.evolve(machine, reachable=True, problem="the token may not read it; it needs Sys.Audit")
    knows_disk = row["type"] != "qemu" or bool(row.get("disk"))  # For a VM, 0 means unknown.
    knows_memory = row["type"] != "qemu" or _reports_its_memory(api, row)
    machine = attrs.evolve(
        machine,
        reachable=True,
        cpu_now=percent(row.get("cpu"), 1),
        memory_now=percent(row.get("mem"), row.get("maxmem")) if knows_memory else None,
        disk=percent(row.get("disk"), row.get("maxdisk")) if knows_disk else None,
        detail=", ".join(filter(None, ["" if is_node else f"on {row.get('node')}", _free(row) if knows_disk else ""])),
    )
    if (uptime := as_number(row.get("uptime"))) is not None and uptime < SUSTAINED_S:
        return machine
    guest = () if is_node else (row["type"], row.get("vmid"))
    try:
        history = api.rows("nodes", row.get("node"), *guest, "rrddata", timeframe="hour", cf="AVERAGE")
    except PulseError as error:
        return attrs.evolve(machine, problem=str(error))
    window = sorted(history, key=lambda sample: as_number(sample.get("time")) or 0)[-_WINDOW_ROWS:]
    used, total = ("memused", "memtotal") if is_node else ("mem", "maxmem")
    return attrs.evolve(
        machine,
        cpu=_mean(percent(sample.get("cpu"), 1) for sample in window),
        memory=_mean(percent(sample.get(used), sample.get(total)) for sample in window) if knows_memory else None,
    )


def _reports_its_memory(api: Api, vm: Row) -> bool:
    """Without a balloon device and its driver, Proxmox sees only the memory that a VM has ever touched."""
    path = "nodes", vm.get("node"), "qemu", vm.get("vmid")
    with contextlib.suppress(PulseError):
        status = as_mapping(api.get(*path, "status", "current"))
        if "freemem" in status or "ballooninfo" in status:
            return "freemem" in status or "free_mem" in as_mapping(status["ballooninfo"])
    with contextlib.suppress(PulseError):
        return as_number(as_mapping(api.get(*path, "config")).get("balloon")) != 0
    return True


def _mean(samples: Iterable[float | None]) -> float | None:
    known = [sample for sample in samples if sample is not None]
    return statistics.fmean(known) if len(known) >= _FEWEST_SAMPLES else None


def _free(row: Row) -> str:
    used, size = as_number(row.get("disk")), as_number(row.get("maxdisk"))
    return free_space(size - used) if size and used is not None else ""


def _storage(rows: list[Row]) -> Iterator[Resource]:
    """Shared storage is listed once for each node, and is one resource."""
    views: dict[str, list[Row]] = {}
    for row in rows:
        key = f"storage/{row.get('storage')}" if as_number(row.get("shared")) else str(row.get("id"))
        views.setdefault(key, []).append(row)
    for key, seen in views.items():
        row = next((view for view in seen if view.get("status") == "available"), {})
        lost = sorted(str(view.get("node")) for view in seen if view.get("status") != "available")
        place = "" if as_number(seen[0].get("shared")) else f" on {seen[0].get('node')}"
        yield Resource(
            id=key,
            kind="storage",
            name=f"{seen[0].get('storage')}{place}",
            disk=percent(row.get("disk"), row.get("maxdisk")),
            detail=_free(row),
            problem=f"the storage is not available on {', '.join(lost)}" if lost else None,
        )
