"""From choices to models.

`reading` gives trials as `frames`. A task's `shape`, the `rules`, their `parameters` and the rule
of `choice` make the `models`, which run `compiled`. On them stand `simulation`, `fitting` and the
paper's `behavior`; and on those, `recovery` and `power`.
"""
