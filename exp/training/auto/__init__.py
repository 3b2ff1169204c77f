"""Values for the options that are set to `auto`. No test row is read here."""
