import pytest
from pulse_sessions import Engine, Registry, Settings
from pulse_sessions._engine.engine import run_detector
from pulse_sessions.testing import chat


@pytest.fixture(scope="session")
def registry():
    return Registry.discover()


@pytest.fixture(scope="session")
def engine(registry):
    return Engine(registry, Settings())


@pytest.fixture(scope="session")
def signals(engine):
    """One detector's signals on a conversation of any length."""

    def run(name, *parts, **fields):
        return run_detector(engine.detectors[name], engine.view(chat(*parts, **fields)))

    return run


@pytest.fixture(scope="session")
def warns(signals):
    return lambda *arguments, **fields: any(each.severity != "info" for each in signals(*arguments, **fields))


@pytest.fixture(scope="session")
def worst(signals):
    """The highest severity that a detector raises, or None."""

    def run(*arguments, **fields):
        raised = {each.severity for each in signals(*arguments, **fields)}
        return next((each for each in ("critical", "warning", "info") if each in raised), None)

    return run
