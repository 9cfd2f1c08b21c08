"""The device, model files, and the libraries that run networks. Each library loads only where it is used."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
