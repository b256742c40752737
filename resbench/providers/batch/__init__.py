"""The Batch APIs, which answer many calls within a day at half the price."""
