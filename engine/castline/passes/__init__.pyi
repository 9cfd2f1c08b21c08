from . import pipeline as pipeline
from . import stitching as stitching
from .faces.models import FaceModels as FaceModels
from .faces.tracker import load_kernels as load_kernels
