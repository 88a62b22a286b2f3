"""The docs cannot drift from the code."""

import inspect
import re
import tomllib
from pathlib import Path

import pulse_sessions
import pytest
from pulse_sessions._plugins import extras, hookspecs

ROOT = Path(__file__).parent.parent
PAGES = {path.name: path.read_text("utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
EVERYTHING = "\n".join(PAGES.values())
REGISTRY = pulse_sessions.Registry.discover()
HOOKS = [name for name, caller in vars(REGISTRY._manager.hook).items() if caller.has_spec()]


@pytest.mark.parametrize("hook", HOOKS)
def test_every_hook_is_documented(hook):
    if spec := getattr(hookspecs, hook, None):
        assert f"`{hook}({', '.join(inspect.signature(spec).parameters)})`" in PAGES["plugins.md"]
    else:
        assert hook in EVERYTHING


def test_every_signal_is_documented():
    assert [name for name in REGISTRY.detectors if f"`{name}`" not in PAGES["signals.md"]] == []


def test_every_command_format_and_sink_is_documented():
    commands = [f"pulse {name}" for name, command in REGISTRY.commands.items() if not command.hidden]
    names = [f"`{name}`" for name in (*REGISTRY.loaders, *REGISTRY.sinks)]
    assert [name for name in commands + names if name not in EVERYTHING] == []


def test_every_public_module_is_documented():
    modules = Path(pulse_sessions.__file__).parent.glob("[a-z]*.py")
    assert [path.stem for path in modules if f"`pulse_sessions.{path.stem}`" not in PAGES["api.md"]] == []


@pytest.mark.parametrize("kind", ["Detector", "Loader", "Command"])
def test_every_descriptor_field_is_documented(kind):
    fields = inspect.signature(getattr(pulse_sessions, kind)).parameters
    assert [name for name in fields if f"`{name}`" not in EVERYTHING] == []


def test_the_kernel_names_no_signal():
    core = Path(pulse_sessions.__file__).parent
    folders = ("_model", "_text", "_plugins", "_engine", "_reading", "_activity", "_live")
    code = "".join(path.read_text("utf-8") for folder in folders for path in core.glob(f"{folder}/**/*.py"))
    homonyms = {"tool_error", "provider_error"}  # Also a key of the chat format, and an `Event`.
    assert [name for name in REGISTRY.detectors.keys() - homonyms if f'"{name}"' in code] == []


def test_the_readme_links_every_page():
    assert [name for name in PAGES if name != "README.md" and f"(docs/{name})" not in PAGES["README.md"]] == []


@pytest.mark.parametrize("page", sorted(PAGES))
def test_links_lead_somewhere(page):
    folder = ROOT if page == "README.md" else ROOT / "docs"
    links = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", re.sub(r"(?s)```.*?```", "", PAGES[page]))
    assert [link for link in links if not (folder / link).exists()] == []


def test_the_tutorials_quote_the_real_examples():
    example = "".join(path.read_text() for path in sorted(ROOT.glob("docs/example-*/**/*.py")))
    tutorial = PAGES["plugins.md"].partition("## Hooks")[0]
    quoted = [line.strip() for block in re.findall(r"(?s)```python\n(.*?)```", tutorial) for line in block.splitlines()]
    assert quoted
    assert [line for line in quoted if line not in example] == []


def test_the_core_knows_which_extra_offers_each_command_and_format():
    for hook, kind, known in (
        ("pulse_commands", pulse_sessions.Command, extras.COMMANDS),
        ("pulse_sinks", pulse_sessions.Sink, extras.SINKS),
    ):
        offered = {name: plugin for name, plugin in REGISTRY.owners(hook, kind).items() if plugin != "core"}
        hidden = {name for name, command in REGISTRY.commands.items() if command.hidden}
        assert {name: plugin for name, plugin in offered.items() if name not in hidden} == known
    assert extras.FORMATS.items() <= REGISTRY.owners("pulse_loaders", pulse_sessions.Loader).items()


def test_all_packages_share_one_version_and_pin_it():
    for file in [ROOT / "pyproject.toml", *ROOT.glob("packages/*/pyproject.toml")]:
        project = tomllib.loads(file.read_text("utf-8"))["project"]
        assert project["version"] == pulse_sessions.__version__
        siblings = [entry for entry in project.get("dependencies", []) if entry.startswith("pulse")]
        assert all(entry.endswith(f"=={pulse_sessions.__version__}") for entry in siblings)
