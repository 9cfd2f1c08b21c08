"""All that the command, the page and Python call. A service with costly imports loads when it is first used."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
