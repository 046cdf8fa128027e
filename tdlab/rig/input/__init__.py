"""The keyboard, and whose window has it."""
