"""Find what people made in aerial frames of forest.

Every command is a function of the same name here, imported on first use from `__init__.pyi`.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
