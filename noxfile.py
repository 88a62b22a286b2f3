"""Every check of the project. `nox` runs lint, types, tests and install."""

import json
import os
import tomllib
from pathlib import Path

import nox

nox.options.default_venv_backend = "uv"
nox.options.reuse_existing_virtualenvs = True
nox.options.sessions = ["lint", "types", "tests", "install"]

ROOT = Path(__file__).parent
PACKAGES = sorted(file.parent for file in ROOT.glob("packages/*/pyproject.toml"))
CORE = "pulse_sessions"
# From the top. A layer imports only those below it, and modules separated by `|` do not import each other.
CORE_LAYERS = [
    "__main__ | _builtin | activity | cli | feedback | live | loading | scanning | storage | testing | text",
    "_cli",
    "_scan | _feedback | _live | _sinks | _otlp | _outputs | _api",
    "_store | _notice",
    "_reading | _engine",
    "_activity",
    "_view",
    "_plugins | _settings",
    "_text",
    "_model",
    "_errors",
]
ALLOWED_BETWEEN_PLUGINS = {"pulse_sessions_patrol": "pulse_sessions_judge.client"}


def sync(session: nox.Session) -> None:
    # The tests start Pulse hundreds of times, which is slow if each start must compile it anew.
    session.env["PYTHONDONTWRITEBYTECODE"] = None
    environment = {"UV_PROJECT_ENVIRONMENT": session.virtualenv.location}
    session.run_install("uv", "sync", "-q", "--all-packages", "--all-extras", "--all-groups", env=environment)


def dependency_group(folder: Path, name: str) -> list[str]:
    groups = tomllib.loads((folder / "pyproject.toml").read_text("utf-8")).get("dependency-groups", {})
    return list(groups.get(name, []))


def import_contracts() -> str:
    """The rules for import-linter, written from the packages present so that a new one cannot escape them."""
    modules = [file.parent.name for package in PACKAGES for file in package.glob("src/*/__init__.py")]
    private = [f"{CORE}.{path.stem}" for path in ROOT.glob(f"packages/pulse-core/src/{CORE}/_[a-z]*")]
    text = f"[tool.importlinter]\nroot_packages = {modules}\n"
    for module in modules:
        forbidden = [other for other in modules if other not in (module, CORE)] + (private if module != CORE else [])
        allowed = ALLOWED_BETWEEN_PLUGINS.get(module)
        text += (
            f"[[tool.importlinter.contracts]]\nname = '{module} imports only public names'\ntype = 'forbidden'\n"
            f"source_modules = ['{module}']\nforbidden_modules = {forbidden}\nallow_indirect_imports = true\n"
            f"ignored_imports = {[f'{module}.** -> {allowed}'] if allowed else []}\n"
            "unmatched_ignored_imports_alerting = 'none'\n"
        )
    return text + (
        "[[tool.importlinter.contracts]]\nname = 'The core is layered'\ntype = 'layers'\n"
        f"containers = ['{CORE}']\nlayers = {CORE_LAYERS}\nexhaustive = true\n"
        "[[tool.importlinter.contracts]]\nname = 'No import cycles between folders or modules'\n"
        f"type = 'acyclic_siblings'\nancestors = {modules}\n"
        # An import for type annotations only.
        f"ignored_imports = ['{CORE}._activity.programs -> {CORE}._activity.command']\n"
        "unmatched_ignored_imports_alerting = 'none'\n"
    )


def check_typescript(session: nox.Session) -> None:
    """Against the types of the real Pi, which .ci/install/pi.sh puts outside the checkout."""
    tools = Path(os.environ.get("PULSE_TEST_TOOLS") or Path.home() / ".cache" / "pulse-test-tools")
    modules = tools / "pi" / "node_modules"
    if not modules.exists():
        report = session.error if os.environ.get("PULSE_TEST_REQUIRE") == "1" else session.warn
        report("tsc was not run, as Pi is not installed; see .ci/install/pi.sh")
        return
    paths = {
        "@earendil-works/pi-coding-agent": [f"{modules}/@earendil-works/pi-coding-agent"],
        "typebox": [f"{modules}/typebox/build/index.d.mts"],
    }
    options = {"paths": paths, "typeRoots": [f"{modules}/@types"]}
    config = Path(session.create_tmp(), "tsconfig.json")
    config.write_text(json.dumps({"extends": f"{ROOT}/packages/pulse-pi/tsconfig.json", "compilerOptions": options}))
    session.run(tools / "node/bin/node", modules / "typescript/bin/tsc", "-p", config, external=True)
    page = ROOT / "packages/pulse-explore"
    session.run(tools / "node/bin/node", modules / "typescript/bin/tsc", "-p", page, external=True)


@nox.session
def lint(session: nox.Session) -> None:
    """ruff, and the import rules: public names only, the core's layers, and no cycles."""
    sync(session)
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    contracts = Path(session.create_tmp(), "imports.toml")
    contracts.write_text(import_contracts(), "utf-8")
    session.run("lint-imports", "--no-cache", str(contracts))


@nox.session
def types(session: nox.Session) -> None:
    """Strict mypy on the source, and tsc on the Pi extension and the front end."""
    sync(session)
    session.run("mypy", *(str(package / "src") for package in PACKAGES))
    check_typescript(session)


@nox.session
def tests(session: nox.Session) -> None:
    """All tests, with every package installed. Arguments after `--` go to pytest."""
    sync(session)
    session.run("pytest", "-q", "-n", "auto", "--dist", "loadfile", *session.posargs)


@nox.session(reuse_venv=False)
@nox.parametrize("package", PACKAGES, ids=[package.name.removeprefix("pulse-") for package in PACKAGES])
def alone(session: nox.Session, package: Path) -> None:
    """One package's tests with only its declared dependencies: nox -s "alone(core)"."""
    project = tomllib.loads((package / "pyproject.toml").read_text("utf-8"))["project"]
    environment = {"UV_PROJECT_ENVIRONMENT": session.virtualenv.location}
    session.run_install("uv", "sync", "-q", "--package", project["name"], env=environment)
    session.install(*dependency_group(ROOT, "test"), *dependency_group(package, "test"))
    session.run("pytest", "-q", "-n", "auto", "--dist", "loadfile", str(package / "tests"), *session.posargs)


@nox.session
def install(session: nox.Session) -> None:
    """Installs Pulse outside the checkout, from wheels and from git, with pip and with uv."""
    sync(session)
    session.run("pytest", "-q", "-n", "auto", "-m", "install", "tests", *session.posargs)


@nox.session
def heavy(session: nox.Session) -> None:
    """Tests against large programs (Claude Code, Codex, llama.cpp), which it installs. Narrow with `-- -k NAME`."""
    sync(session)
    for script in sorted(ROOT.glob(".ci/heavy/*.sh")):
        session.run("bash", str(script), external=True)
    session.run("pytest", "-q", "-m", "heavy", *session.posargs, env={"PULSE_TEST_REQUIRE": "1"})


@nox.session
def llama(session: nox.Session) -> None:
    """The judge's whole path against real llama.cpp, without the other heavy programs."""
    sync(session)
    session.run("bash", ".ci/heavy/llama.sh", external=True)
    session.run("pytest", "-q", "-m", "heavy", "packages/pulse-judge", env={"PULSE_TEST_REQUIRE": "1"})


@nox.session
def bench(session: nox.Session) -> None:
    """Benchmarks, as ratios to a baseline in the same run: nox -s bench [-- NAME [ARGUMENTS]]."""
    sync(session)
    wanted, arguments = session.posargs[:1], session.posargs[1:]
    scripts = {script.stem.removeprefix("bench_"): script for script in ROOT.glob("packages/*/benchmarks/bench_*.py")}
    for name in wanted or sorted(scripts):
        if name not in scripts:
            session.error(f"no benchmark named {name}; choose from {', '.join(sorted(scripts))}")
        session.run("python", os.fspath(scripts[name]), *arguments)
