"""What is made of a history: sums, the summary and the forecast."""
