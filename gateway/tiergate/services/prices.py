"""What tokens cost: by the configuration's prices, or else by those that ship with genai-prices."""

from collections.abc import Mapping

from tiergate.config.settings import Price
from tiergate.core.action import Usage
from tiergate.core.budget import dollars
from tiergate.core.names import matches

_LONGEST_NAME = 200


def cost(usage: Usage, prices: Mapping[str, Price]) -> float | None:
    """None if it cannot be known, which is not the same as free."""
    if usage.usd is not None or not usage.tokens:
        return usage.usd or 0.0
    if not usage.model or len(usage.model) > _LONGEST_NAME:
        return None
    if (price := configured(usage.model, prices)) is None:
        return _published(usage.model, usage)
    cached, for_an_hour = usage.cached_tokens or 0, usage.cache_write_1h_tokens or 0
    per_write = price.input if price.cache_write is None else price.cache_write
    parts = (
        (usage.given - cached - usage.written, price.input),
        (cached, price.input if price.cached is None else price.cached),
        (usage.written - for_an_hour, per_write),
        (for_an_hour, per_write if price.cache_write_1h is None else price.cache_write_1h),
        (usage.output_tokens or 0, price.output),
    )
    return dollars(sum(tokens * rate for tokens, rate in parts) / 1e6)


def configured(model: str, prices: Mapping[str, Price]) -> Price | None:
    return prices.get(model) or next((prices[name] for name in prices if matches(model, [name])), None)


def _published(model: str, usage: Usage) -> float | None:
    # Imported here: its table is large, and many gateways never price a token.
    import genai_prices

    counts = genai_prices.Usage(
        input_tokens=usage.given,
        cache_read_tokens=usage.cached_tokens or 0,
        cache_write_tokens=usage.written,
        cache_write_1h_tokens=usage.cache_write_1h_tokens or 0,
        output_tokens=usage.output_tokens or 0,
    )
    provider, _, name = model.partition("/")
    for reference, provider_id in [(model, None), *([(name, provider)] if name else [])]:
        try:
            return dollars(float(genai_prices.calc_price(counts, reference, provider_id=provider_id).total_price))
        except LookupError:
            continue
    return None
