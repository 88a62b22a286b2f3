import runpy
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import genai_prices
import pytest
from genai_prices.data import providers
from hypothesis import given, settings
from hypothesis import strategies as st
from pulse_sessions import Engine, Settings, Usage
from pulse_sessions_transcripts.prices.pricer import Catalogue, price

MILLION = 1_000_000
MAKERS = [provider for provider in providers if provider.id in ("anthropic", "openai", "google")]
TEXT_MODELS = [
    (provider.id, model.id)
    for provider in MAKERS
    for model in provider.models
    if model.id.startswith(("claude", "gpt-4", "gpt-5", "gemini-2.5", "gemini-3")) and model.is_match(model.id)
]
counts = st.sampled_from([0, 1, 999, 60_000, 200_000, 200_001, 280_000])


@pytest.fixture(scope="module")
def catalogue():
    return runpy.run_path(str(Path(__file__).parents[2] / "price_catalogue.py"))["catalogue"]()


@settings(max_examples=300)
@given(
    model=st.sampled_from(TEXT_MODELS), tokens=st.tuples(counts, counts, counts, counts), year=st.integers(2024, 2028)
)
def test_prices_agree_with_the_library(catalogue, model, tokens, year):
    (provider, name), (uncached, output, read, written) = model, tokens
    moment = datetime(year, 6, 1, tzinfo=UTC)
    given = uncached + read + written
    usage = genai_prices.Usage(
        input_tokens=given, output_tokens=output, cache_read_tokens=read, cache_write_tokens=written
    )
    expected = genai_prices.calc_price(usage, name, provider_id=provider, genai_request_timestamp=moment)
    if given <= (expected.model.context_window or given):
        ours = Catalogue(catalogue).price(Usage(f"{provider}/{name}", *tokens, timestamp=moment.timestamp()))
        assert (ours or 0) == pytest.approx(float(expected.total_price))


@pytest.mark.parametrize(
    ("model", "dollars"),
    [
        ("gpt-4o-2024-08-06", 10),
        ("openai/GPT-4o", 10),
        ("claude-sonnet-4-5-20250929[1m]", 15),
        ("anthropic/claude-sonnet-4.5", 15),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", 16.5),
        ("models/gemini-2.5-pro", 10),
    ],
)
def test_names_as_harnesses_write_them(model, dollars):
    assert price(Usage(model, output_tokens=MILLION, timestamp=1_760_000_000)) == pytest.approx(dollars)


@pytest.mark.parametrize("model", ["", "unknown", "mock-model", "ollama/gpt-4o", "deepseek-r1:8b", "gpt-" * 9999])
def test_an_unknown_price_stays_unknown(model):
    assert price(Usage(model, 1000, 1000)) is None


def test_a_total_of_many_calls_does_not_pay_the_rate_for_long_requests():
    assert price(Usage("claude-sonnet-4-5", 50 * MILLION)) == pytest.approx(150)


def test_the_harness_wins_over_the_user_who_wins_over_the_library(registry):
    engine = Engine(registry, Settings({"prices": {"gpt-4o": {"input": 1, "output": 1}}}))
    calls = [Usage("gpt-4o", MILLION, cost_usd=7.0), Usage("gpt-4o", MILLION), Usage("gpt-4o-mini", MILLION)]
    assert [engine.price(call) for call in calls] == [7.0, 1.0, pytest.approx(0.15)]


def test_the_version_follows_the_data_and_the_library_is_never_imported():
    program = """
import importlib.resources, sys, zlib
from pulse_sessions import Engine, Usage
engine = Engine()
assert "pulse_sessions_transcripts.prices.pricer" not in sys.modules
data = importlib.resources.files("pulse_sessions_prices").joinpath("catalogue.json").read_bytes()
assert 0 < engine.registry.pricers["genai-prices"].version - zlib.crc32(data) < 100
assert engine.price(Usage("gpt-4o", 1)) and "genai_prices" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@settings(max_examples=200)
@given(model=st.sampled_from(TEXT_MODELS), tier=st.sampled_from(["fast", "priority", "flex", "batch"]), hour=counts)
def test_tiers_and_one_hour_cache_writes_agree_with_the_library(catalogue, model, tier, hour):
    (provider, name), moment = model, datetime(2027, 6, 1, tzinfo=UTC)
    usage = genai_prices.Usage(
        input_tokens=hour + 15, output_tokens=100, cache_write_tokens=hour + 5, cache_write_1h_tokens=hour
    )
    context = dict.fromkeys(("speed", "service_tier", "processing"), tier)
    expected = genai_prices.calc_price(
        usage, name, provider_id=provider, genai_request_timestamp=moment, price_context=context
    )
    if hour + 15 <= (expected.model.context_window or MILLION):
        ours = Usage(
            f"{provider}/{name}",
            10,
            100,
            0,
            hour + 5,
            timestamp=moment.timestamp(),
            cache_write_1h_tokens=hour,
            tier=tier,
        )
        assert (Catalogue(catalogue).price(ours) or 0) == pytest.approx(float(expected.total_price))


def test_a_tier_costs_more_even_before_the_catalogue_lists_it():
    assert price(Usage("gpt-5.5", output_tokens=MILLION, timestamp=1_780_000_000, tier="priority")) == 75


@pytest.mark.parametrize(("rates", "dollars"), [({}, 2), ({"cache_write": 2}, 4), ({"cache_write_1h": 5}, 6)])
def test_the_users_own_rate_for_one_hour_cache_writes(registry, rates, dollars):
    engine = Engine(registry, Settings({"prices": {"m": {"input": 1, "output": 1, **rates}}}))
    assert engine.price(Usage("m", cache_write_tokens=2 * MILLION, cache_write_1h_tokens=MILLION)) == dollars
