from types import SimpleNamespace

import pytest
from pulse_sessions import PulseError, Registry, Sink, hookimpl, hookspec


def sinks(*names):
    return SimpleNamespace(pulse_sinks=hookimpl(lambda: [Sink(name=name, write="nowhere:write") for name in names]))


def test_two_claims_to_one_name_name_both_plugins():
    with pytest.raises(PulseError, match="'first' and 'second' both claim the sink 'x'"):
        _ = Registry({"first": sinks("x"), "second": sinks("x")}).sinks


@pytest.mark.parametrize(
    ("hooks", "reason"),
    [
        ({"pulse_sinks": lambda: 1 / 0}, "ZeroDivisionError"),
        ({"pulse_sinks": lambda: ["csv"]}, "returned a str, not a Sink"),
        ({"pulse_sinks": lambda config: []}, "config"),
        ({"pulse_sink": lambda: None}, "pulse_sink, which is no hook"),
        ({"pulse_addhooks": lambda manager: 1 / 0}, "ZeroDivisionError"),
    ],
)
def test_a_faulty_plugin_is_named_and_the_rest_work(hooks, reason):
    faulty = SimpleNamespace(**{name: hookimpl(function) for name, function in hooks.items()})
    registry = Registry({"faulty": faulty, "sound": sinks("x")})
    assert list(registry.sinks) == ["x"]
    assert reason in registry.failures["faulty"]


def test_a_plugin_can_declare_hooks_for_others():
    class Specs:
        @hookspec
        def pulse_flavours(self): ...

    host = SimpleNamespace(pulse_addhooks=hookimpl(lambda manager: manager.add_hookspecs(Specs)))
    guest = SimpleNamespace(pulse_flavours=hookimpl(lambda: [SimpleNamespace(name="mint")]))
    registry = Registry({"a_guest": guest, "host": host})
    assert list(registry.collect("pulse_flavours", SimpleNamespace)) == ["mint"]
    assert not registry.failures
