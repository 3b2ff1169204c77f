"""What the baselines on other libraries share."""
