"""Tools that have only a schema, described in English. `tasks.jsonl` asks for them in Chinese."""

from oxcart import tool


@tool
def weather(city: str) -> str:
    """The temperature in a city now."""
    return "17.3 degrees"


@tool
def parcel_status(tracking_code: str) -> str:
    """Where a parcel is."""
    return {"KD-4410": "At depot 58"}.get(tracking_code, "unknown")


@tool
def share_price(ticker: str) -> float:
    """The price of a company's stock."""
    return {"ACME": 83.41}.get(ticker, 0)


@tool
def celsius_to_fahrenheit(celsius: float) -> float:
    """Convert a temperature."""
    return round(celsius * 1.8 + 32, 2)


@tool
def body_mass_index(weight_kg: float, height_m: float) -> float:
    """The BMI of a person."""
    return round(weight_kg / height_m**2, 2)


@tool
def flight_delay(flight_number: str) -> str:
    """How late a flight is."""
    return {"MU512": "47 minutes"}.get(flight_number, "unknown")


@tool
def count_words(text: str) -> int:
    """Count the words in a text."""
    return len(text.split())
