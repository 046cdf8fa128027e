"""A task in tables, in sentences and as a drawing."""
