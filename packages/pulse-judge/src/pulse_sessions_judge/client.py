"""A chat client for any OpenAI-compatible endpoint. This is the package's one public module.

It sends what it is given, so redact untrusted text first (`pulse_sessions.text.redact`).
"""

import io
import ipaddress
import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import urlsplit

import attrs
from pulse_sessions import PulseError, Settings, Usage
from pulse_sessions.text import decode_text, mend_surrogates, quote

if TYPE_CHECKING:
    import openai

__all__ = [
    "Client",
    "Endpoint",
    "ModelError",
    "PromptTooLong",
    "Reply",
    "Tool",
    "ToolRequest",
    "is_configured",
    "resolve_endpoint",
]

_DEFAULT_MODEL = "gpt-4o-mini"
_DEFAULT_BASE_URL = "https://api.openai.com/v1"
_KEY_VARIABLES = ("PULSE_API_KEY", "OPENAI_API_KEY", "HERMES_API_KEY")
_TOO_LONG = re.compile(r"context[ _](?:size|length|window)|prompt is too long")
_NAMES_FORMAT = re.compile(r"response_format|json_schema|json_object|json mode|structured output|grammar")


class ModelError(PulseError):
    """A call that failed after its retries. The message never holds the key."""


class PromptTooLong(ModelError):
    """The prompt does not fit the model's context."""


@attrs.frozen(kw_only=True)
class Endpoint:
    """A model, and how to reach it."""

    model: str
    base_url: str
    api_key: str | None = attrs.field(default=None, repr=False)
    timeout_s: float = 120.0
    retries: int = 2
    """Further tries after a rate limit, a time-out or a server error."""

    def __attrs_post_init__(self) -> None:
        try:
            url = urlsplit(self.base_url)
            is_usable = url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
        except ValueError:
            is_usable = False
        if not is_usable or re.search(r"[@?#\s]", self.base_url):
            # Not echoed, since a key may be what is wrong with it.
            raise PulseError("the base URL must look like http://localhost:11434/v1, with no password or query")
        if self.api_key and not re.fullmatch(r"[!-~]+", self.api_key):
            raise PulseError("the API key holds a space or a character that is not ASCII; copy it again")
        if self.timeout_s <= 0 or self.retries < 0:
            raise PulseError("timeout_s must be above 0, and retries 0 or more")

    @property
    def is_local(self) -> bool:
        """On this machine or its private network, where no key is needed."""
        host = urlsplit(self.base_url).hostname or ""
        try:
            return not ipaddress.ip_address(host).is_global
        except ValueError:
            return "." not in host or host.endswith((".localhost", ".local", ".lan", ".internal", ".home.arpa"))


def is_configured(settings: Settings, *, table: str = "judge") -> bool:
    """Whether Pulse's own settings name a model, a base URL or a key.

    Another program's variable, such as `OPENAI_API_KEY`, is no consent to send anything, so it does not count.
    """
    named = (settings.get(f"{place}.{name}", str) for place in (table, "judge") for name in ("model", "base_url"))
    return any(named) or bool(settings.get("api_key", str))


def resolve_endpoint(
    settings: Settings, *, model: str | None = None, base_url: str | None = None, table: str = "judge"
) -> Endpoint:
    """The endpoint from the arguments, then the settings in `table`, then those in `judge`, then the defaults."""

    def setting(name: str, kind: Any, default: Any) -> Any:
        values = (settings.get(f"{place}.{name}", kind) for place in (table, "judge"))
        return next((value for value in values if value not in (None, "")), default)

    url = base_url or setting("base_url", str, os.environ.get("OPENAI_BASE_URL") or _DEFAULT_BASE_URL)
    return Endpoint(
        model=model or setting("model", str, _DEFAULT_MODEL),
        base_url=url.strip().rstrip("/"),
        api_key=_find_key(settings),
        timeout_s=setting("timeout_s", float, 120.0),
        retries=setting("retries", int, 2),
    )


def _find_key(settings: Settings) -> str | None:
    # Read without `Settings.get`, whose error for a wrong type would quote the key.
    own = settings.environment.get("PULSE_API_KEY") or settings.values.get("api_key")
    for key in (own, *map(os.environ.get, _KEY_VARIABLES)):
        if key and str(key).strip():
            return str(key).strip()
    file = Path(os.environ.get("HERMES_HOME") or "~/.hermes").expanduser() / ".env"
    try:
        text = decode_text(file.read_bytes())
    except OSError:
        return None
    import dotenv

    values = dotenv.dotenv_values(stream=io.StringIO(text), interpolate=False)
    return next((key.strip() for key in map(values.get, _KEY_VARIABLES) if key), None)


@attrs.frozen
class Tool:
    """A function that the model may call."""

    name: str
    description: str
    parameters: Mapping[str, Any]
    """A JSON schema."""


@attrs.frozen
class ToolRequest:
    """A call that the model asks for."""

    id: str
    name: str
    raw_arguments: str

    @property
    def arguments(self) -> dict[str, Any] | None:
        """None when the model did not write a JSON object."""
        try:
            value = json.loads(self.raw_arguments or "{}")
        except (ValueError, RecursionError):
            return None
        return value if isinstance(value, dict) else None

    def result(self, text: str) -> dict[str, Any]:
        """The message that answers this call."""
        return {"role": "tool", "tool_call_id": self.id, "content": text}


@attrs.frozen(kw_only=True)
class Reply:
    """One answer from the model."""

    text: str
    usage: Usage
    tool_calls: tuple[ToolRequest, ...] = ()
    cut_off: bool = False
    """It stopped at the token limit, so its text or last call is incomplete."""
    usage_estimated: bool = False
    """The server reported no usage, so it is taken as four characters a token."""

    def message(self) -> dict[str, Any]:
        """This reply as a message for the next request's history."""
        calls = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.raw_arguments}}
            for call in self.tool_calls
        ]
        return {"role": "assistant", "content": self.text, **({"tool_calls": calls} if calls else {})}


class Client:
    """Calls one endpoint, and remembers which parameters it rejects. Nothing is opened before the first call."""

    def __init__(self, endpoint: Endpoint) -> None:
        if not endpoint.api_key and not endpoint.is_local:
            raise PulseError(
                f"{endpoint.base_url} needs a key: set PULSE_API_KEY, or point PULSE_JUDGE_BASE_URL at a local server"
            )
        self.endpoint = endpoint
        self.rejected: set[str] = set()
        """Which of `json_schema`, `json_object`, `temperature` and `max_tokens` the server has refused."""
        self._connection: openai.OpenAI | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def chat(
        self,
        messages: Sequence[Mapping[str, Any]],
        *,
        tools: Sequence[Tool] = (),
        schema: Mapping[str, Any] | None = None,
        max_tokens: int = 1024,
        temperature: float = 0.0,
    ) -> Reply:
        """One completion of OpenAI-style messages. `schema` asks for JSON of that shape, where the server can."""
        import openai

        while True:
            request = self._request(messages, tools, schema, max_tokens, temperature)
            try:
                body = self._connect().chat.completions.with_raw_response.create(**request).text
            except openai.APIStatusError as error:
                if not (parameter := _rejected_parameter(error, request)):
                    raise self._refusal(error) from None
                self.rejected.add(parameter)
            except openai.APITimeoutError:
                raise self._error(f"gave no answer within {self.endpoint.timeout_s:g} s") from None
            except openai.OpenAIError as error:
                raise self._error("cannot be reached", str(error.__cause__ or error)) from None
            else:
                try:
                    return self._reply(json.loads(body), request)
                except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError):
                    raise self._error("did not answer with a chat completion", body) from None

    def _connect(self) -> "openai.OpenAI":
        import openai

        from pulse_sessions_judge._deadline import DeadlineClient

        if not self._connection:
            endpoint = self.endpoint
            self._connection = openai.OpenAI(
                base_url=endpoint.base_url,
                api_key=endpoint.api_key or "none",
                timeout=endpoint.timeout_s,
                max_retries=endpoint.retries,
                # Text goes only where the user was told: no redirect, and no proxy on the way to a local server.
                http_client=DeadlineClient(
                    endpoint.timeout_s,
                    follow_redirects=False,
                    trust_env=not (endpoint.is_local and endpoint.base_url.startswith("http:")),
                ),
            )
        return self._connection

    def _request(
        self,
        messages: Sequence[Mapping[str, Any]],
        tools: Sequence[Tool],
        schema: Mapping[str, Any] | None,
        max_tokens: int,
        temperature: float,
    ) -> dict[str, Any]:
        encodable = json.loads(mend_surrogates(json.dumps(list(messages), ensure_ascii=False, default=dict)))
        request: dict[str, Any] = {"model": self.endpoint.model, "messages": encodable}
        request["max_completion_tokens" if "max_tokens" in self.rejected else "max_tokens"] = max_tokens
        if "temperature" not in self.rejected:
            request["temperature"] = temperature
        if tools:
            request["tools"] = [{"type": "function", "function": attrs.asdict(tool)} for tool in tools]
        if schema and "json_schema" not in self.rejected:
            request["response_format"] = {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}
        elif schema and "json_object" not in self.rejected:
            request["response_format"] = {"type": "json_object"}
        return request

    def _reply(self, body: Any, request: Mapping[str, Any]) -> Reply:
        choice = body["choices"][0]
        content = choice["message"].get("content") or ""
        text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
        calls = []
        for number, call in enumerate(choice["message"].get("tool_calls") or ()):
            arguments = call["function"].get("arguments") or ""
            raw = arguments if isinstance(arguments, str) else json.dumps(arguments)
            call_id = call.get("id") or f"call_{len(request['messages'])}_{number}"
            calls.append(ToolRequest(str(call_id), str(call["function"]["name"]), self._without_key(raw)))
        counts = body.get("usage") or {}
        sent, written = (max(0, int(counts.get(name) or 0)) for name in ("prompt_tokens", "completion_tokens"))
        if is_estimated := not sent:
            sent = len(json.dumps([request["messages"], request.get("tools")], ensure_ascii=False)) // 4
            written = (len(text) + sum(len(call.raw_arguments) for call in calls)) // 4
        cost = counts.get("cost")  # OpenRouter reports what it charged.
        return Reply(
            text=self._without_key(mend_surrogates(text)),
            tool_calls=tuple(calls),
            cut_off=choice.get("finish_reason") == "length",
            usage=Usage(
                model=self.endpoint.model,
                input_tokens=sent,
                output_tokens=written,
                cost_usd=float(cost) if isinstance(cost, int | float) and 0 <= cost < 1e6 else None,
            ),
            usage_estimated=is_estimated,
        )

    def _refusal(self, error: "openai.APIStatusError") -> ModelError:
        status, said = error.status_code, error.response.text
        if status in (401, 403):
            # Servers quote part of a wrong key, which no search for the whole key would find.
            reason = "refused the key" if self.endpoint.api_key else "wants a key; set PULSE_API_KEY"
            return self._error(f"{reason} (HTTP {status})")
        if isinstance(error.body, dict) and isinstance(error.body.get("message"), str):
            said = error.body["message"]
        if status == 429:
            return self._error(f"is limiting requests (HTTP 429, {self.endpoint.retries} retries)", said)
        if status == 413 or _TOO_LONG.search(error.response.text.lower()):
            return PromptTooLong(str(self._error("cannot fit the prompt", said)))
        return self._error(f"answered HTTP {status}", said)

    def _error(self, what: str, said: str = "") -> ModelError:
        detail = f": {quote(self._without_key(said))}" if said.strip() else ""
        return ModelError(f"{self.endpoint.model} at {self.endpoint.base_url} {what}{detail}")

    def _without_key(self, text: str) -> str:
        key = self.endpoint.api_key or ""
        # A shorter one is a stand-in such as "ollama", and an ordinary word.
        return text.replace(key, "[key]") if len(key) >= 8 else text


def _rejected_parameter(error: "openai.APIStatusError", request: Mapping[str, Any]) -> str | None:
    """What to leave out of the next try. Each answer names something in the request, so the tries run out."""
    said = error.response.text.lower()
    if error.status_code not in (400, 422, 500, 501) or _TOO_LONG.search(said):
        return None
    if "temperature" in said and "temperature" in request:
        return "temperature"
    if "max_completion_tokens" in said and "max_tokens" in request:
        return "max_tokens"
    if "response_format" in request and _NAMES_FORMAT.search(said):
        return str(request["response_format"]["type"])
    return None
