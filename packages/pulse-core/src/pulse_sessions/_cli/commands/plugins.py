"""`pulse plugins`."""

import click

from pulse_sessions._cli.app import app
from pulse_sessions._cli.options import json_option
from pulse_sessions._cli.output import print_json
from pulse_sessions._plugins.descriptors import Command, Detector, Judge, Loader, Pricer, Sink
from pulse_sessions._text.quoting import quote

_KINDS = {
    "loaders": Loader,
    "detectors": Detector,
    "sinks": Sink,
    "judges": Judge,
    "pricers": Pricer,
    "commands": Command,
}


@click.command()
@json_option
def plugins(as_json: bool) -> None:
    """List the installed plugins and what each offers. Exits 1 if one is broken."""
    registry = app().registry
    owners = {kind: registry.owners(f"pulse_{kind}", descriptor) for kind, descriptor in _KINDS.items()}
    offers = {
        plugin: {kind: sorted(name for name, owner in owners[kind].items() if owner == plugin) for kind in _KINDS}
        for plugin in sorted({*registry.names, *registry.failures})
    }
    if as_json:
        print_json([{"name": name, **offer, "error": registry.failures.get(name)} for name, offer in offers.items()])
    else:
        formatter = click.HelpFormatter()
        for name, offer in offers.items():
            rows = [(kind, ", ".join(names)) for kind, names in offer.items() if names]
            rows += [("broken", quote(registry.failures[name]))] if name in registry.failures else []
            with formatter.section(name):
                formatter.write_dl([(f"{kind:<9}", text) for kind, text in rows or [("hooks", "of another plugin")]])
        click.echo(formatter.getvalue(), nl=False)
    click.get_current_context().exit(int(bool(registry.failures)))
