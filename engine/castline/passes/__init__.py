"""The costly work on media: shots, then faces, segment by segment; then stitching."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
