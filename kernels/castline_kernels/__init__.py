"""Compiled kernels over plain arrays. Nothing here imports the engine, and CUDA's libraries load only for a GPU."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
