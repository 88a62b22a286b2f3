"""The tokens and the cost on a span."""

from pulse_sessions import Usage
from pulse_sessions.loading import as_count, as_name

from pulse_sessions_transcripts.common.building import as_cost, is_spent
from pulse_sessions_transcripts.spans.containers import Span


def _names(genai: str, openinference: str, vercel: str) -> tuple[str, ...]:
    """Every name that libraries give one count, the standard one first."""
    prefixes = ("gen_ai.usage.", "gen_ai.aggregated_usage.", "llm.usage.")
    standard = (prefix + name for prefix in prefixes for name in genai.split())
    return (*standard, f"llm.token_count.{openinference}", *(f"ai.usage.{name}" for name in vercel.split()))


_INPUT = _names("input_tokens prompt_tokens", "prompt", "inputTokens promptTokens")
_OUTPUT = _names("output_tokens completion_tokens", "completion", "outputTokens completionTokens")
_CACHE_READ = _names(
    "cache_read.input_tokens cache_read_input_tokens cache_read_tokens cached_input_tokens cached_tokens "
    "details.cache_read_tokens details.cache_read_input_tokens input_tokens.cached input_tokens_details.cached_tokens",
    "prompt_details.cache_read",
    "inputTokenDetails.cacheReadTokens cachedInputTokens",
)
_CACHE_WRITE = _names(
    "cache_creation.input_tokens cache_write.input_tokens cache_creation_input_tokens cache_write_input_tokens "
    "cache_write_tokens details.cache_write_tokens details.cache_creation_input_tokens input_tokens.cache_write",
    "prompt_details.cache_write",
    "inputTokenDetails.cacheWriteTokens",
)
_TIER = ("openai.response.service_tier", "gen_ai.openai.response.service_tier")


def model_of(span: Span) -> str | None:
    """The model that answered, else the one that was asked for."""
    return as_name(
        span.first("gen_ai.response.model", "llm.model_name", "gen_ai.request.model", "embedding.model_name")
    )


def usage_of(span: Span) -> Usage | None:
    """What the span says that it spent, or None for nothing."""
    given, output, read, written = (
        as_count(span.first(*names)) for names in (_INPUT, _OUTPUT, _CACHE_READ, _CACHE_WRITE)
    )
    usage = Usage(
        model_of(span) or "unknown",
        given - read - written if given >= read + written else given,  # Some producers leave cached tokens out.
        output,
        read,
        written,
        as_cost(span.first("gen_ai.usage.cost", "llm.cost.total", "operation.cost")),
        span.lasting_id,
        span.start or None,
        tier=None if (tier := as_name(span.first(*_TIER))) in ("default", "auto") else tier,
    )
    return usage if is_spent(usage) else None
