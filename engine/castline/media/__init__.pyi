from . import decord_reader as decord_reader
from . import nvdec as nvdec
from . import probe as probe
from . import reader as reader
from .opening import open_video as open_video
