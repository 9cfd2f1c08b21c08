"""The library's SQL, blob codecs and migrations. It keeps what it is given, and decides nothing."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
