"""How an event leaves the computer: over LSL, and down a TTL line."""
