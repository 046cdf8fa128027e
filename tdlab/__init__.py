"""Run and analyse reinforcement-learning experiments with EEG.

`__init__.pyi` lists the public names. Each is imported when it is first used, so that a session
never loads the analysis.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
