"""A task of choices, from its file to its table of trials."""
