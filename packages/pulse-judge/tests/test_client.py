import json

import pytest
from pulse_sessions import PulseError, Settings
from pulse_sessions_judge.client import (
    Client,
    Endpoint,
    ModelError,
    PromptTooLong,
    Tool,
    is_configured,
    resolve_endpoint,
)

HELLO = [{"role": "user", "content": "hello"}]
KEY = "plain-looking-words"


def ask(server, endpoint=None, **options):
    with Client(Endpoint(model="m", base_url=server.url, **endpoint or {})) as client:
        return client.chat(HELLO, **options)


def refusal(message, status=400):
    return status, {"error": {"message": message}}


def test_keys_resolve_in_order(home, monkeypatch):
    (home / ".hermes").mkdir()
    (home / ".hermes/.env").write_text('# keys\r\nexport OPENAI_API_KEY="from-file"\r\n', encoding="utf-8-sig")
    assert resolve_endpoint(Settings.load()).api_key == "from-file"
    for name in ("HERMES_API_KEY", "OPENAI_API_KEY", "PULSE_API_KEY"):
        monkeypatch.setenv(name, name.lower())
        assert resolve_endpoint(Settings.load()).api_key == name.lower()
    assert "pulse_api_key" not in repr(resolve_endpoint(Settings.load()))


def test_model_and_url_resolve_in_order(monkeypatch, server):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url + "/other/")
    assert resolve_endpoint(Settings()) == Endpoint(model="gpt-4o-mini", base_url=server.url + "/other")
    settings = Settings({"judge": {"model": "a", "base_url": server.url}, "patrol": {"model": "b"}})
    assert resolve_endpoint(settings) == Endpoint(model="a", base_url=server.url)
    assert resolve_endpoint(settings, table="patrol") == Endpoint(model="b", base_url=server.url)
    assert resolve_endpoint(settings, model="c").model == "c"


def test_only_pulses_own_settings_configure_a_model(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert not is_configured(Settings())
    assert is_configured(Settings({"judge": {"model": "a"}}), table="patrol")
    assert is_configured(Settings(environment={"PULSE_API_KEY": KEY}))


@pytest.mark.parametrize(
    "url", ["localhost:11434", f"http://me:{KEY}@localhost", f"http://localhost?k={KEY}", "http://["]
)
def test_a_bad_url_is_refused_without_echo(url):
    with pytest.raises(PulseError, match="base URL") as caught:
        Endpoint(model="m", base_url=url)
    assert KEY not in str(caught.value)


def test_only_a_hosted_endpoint_needs_a_key(server):
    assert ask(server).text == "hello"
    with pytest.raises(PulseError, match="needs a key"):
        Client(Endpoint(model="m", base_url="https://models.invalid/v1"))


def test_tool_calls_make_a_round_trip(server):
    calls = [
        {"id": "a", "function": {"name": "disk", "arguments": '{"name": "sda"}'}},
        {"function": {"name": "disk", "arguments": {"name": "sdb"}}},
        {"id": "c", "function": {"name": "disk", "arguments": '{"name'}},
    ]
    server.answers = [server.completion(None, tool_calls=calls), "fine"]
    with Client(Endpoint(model="m", base_url=server.url)) as client:
        reply = client.chat(HELLO, tools=[Tool("disk", "Reads a disk.", {"type": "object"})])
        client.chat([*HELLO, reply.message(), *(call.result("ok") for call in reply.tool_calls)])
    assert [call.arguments for call in reply.tool_calls] == [{"name": "sda"}, {"name": "sdb"}, None]
    assert (reply.usage.input_tokens, reply.usage.output_tokens) == (100, 20)
    assert server.requests[0]["tools"][0]["function"]["parameters"] == {"type": "object"}
    _, asked, *results = server.requests[1]["messages"]
    assert [call["id"] for call in asked["tool_calls"]] == [result["tool_call_id"] for result in results]


def test_a_rate_limit_is_waited_out_then_reported(server):
    server.answers = [refusal("slow down", 429), refusal("busy", 503), "fine", refusal("slow down", 429)]
    assert ask(server).text == "fine"
    with pytest.raises(ModelError, match=r"limiting requests.*slow down"):
        ask(server)
    assert len(server.requests) == 6


def test_a_time_out_is_named(server):
    server.answers = [server.hang]
    with pytest.raises(ModelError, match=r"no answer within 0\.05 s"):
        ask(server, {"timeout_s": 0.05, "retries": 0})


def test_rejected_parameters_are_dropped_and_remembered(server):
    def fussy(request):
        if "max_tokens" in request:
            return refusal("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        return next((refusal(f"no {name}") for name in ("temperature", "response_format") if name in request), "{}")

    server.answers = [fussy]
    with Client(Endpoint(model="m", base_url=server.url)) as client:
        for _ in range(2):
            assert client.chat(HELLO, schema={"type": "object"}).text == "{}"
    formats = [request.get("response_format", {}).get("type") for request in server.requests]
    assert formats == ["json_schema"] * 3 + ["json_object", None, None]


def test_a_server_that_always_complains_ends_the_tries(server):
    server.answers = [refusal("temperature response_format max_completion_tokens")]
    with pytest.raises(ModelError, match="HTTP 400"):
        ask(server, schema={"type": "object"})
    assert len(server.requests) == 5


def test_cut_off_and_missing_usage_are_marked(server):
    server.answers = [server.completion("x" * 40, "length", usage=None)]
    reply = ask(server)
    assert (reply.cut_off, reply.usage_estimated, reply.usage.output_tokens) == (True, True, 10)


def test_a_prompt_that_does_not_fit_has_its_own_error(server):
    server.answers = [(400, {"error": {"type": "exceed_context_size_error", "message": "too big"}})]
    with pytest.raises(PromptTooLong):
        ask(server)


@pytest.mark.parametrize("body", ["<html>", "[]", '{"choices": []}', '{"error": {"message": "no credit"}}'])
def test_a_body_that_is_no_completion_is_an_error(server, body):
    server.answers = [(200, body)]
    with pytest.raises(ModelError, match="chat completion"):
        ask(server)


@pytest.mark.parametrize("status", [200, 400, 401, 429, 500])
def test_an_echoed_key_is_not_shown(server, status):
    server.answers = [refusal(f"bad key {KEY}", status)]
    with pytest.raises(ModelError) as caught:
        ask(server, {"api_key": KEY})
    assert server.headers[0]["Authorization"] == f"Bearer {KEY}"
    assert KEY not in str(caught.value) + json.dumps(server.requests)


def test_a_redirect_is_not_followed(server):
    server.answers = [(307, "", {"Location": f"{server.url}/elsewhere"})]
    with pytest.raises(ModelError, match="HTTP 307"):
        ask(server)
    assert len(server.requests) == 1
