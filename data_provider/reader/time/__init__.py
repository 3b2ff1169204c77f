"""The time of each row: its columns, their spelling, its zone and its calendar."""
