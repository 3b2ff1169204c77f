"""Rolling forecasts of a file: `rolling` makes them, `jobs` shares that out, `report` shows them."""
