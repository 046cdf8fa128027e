"""Proving a log, and rebuilding a journal from its table of trials."""
