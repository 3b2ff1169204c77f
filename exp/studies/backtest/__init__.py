"""Rolling forecasts: `rolling` makes them, `jobs` shares that out, `report` shows them."""
