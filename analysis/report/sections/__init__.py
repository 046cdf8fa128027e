"""The sections of the page, each from the results and the outline."""
