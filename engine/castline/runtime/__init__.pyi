from . import cuda as cuda
from . import graphs as graphs
from . import hub as hub
from . import openvino_runtime as openvino_runtime
from . import quantize as quantize
from . import threads as threads
from . import torch_runtime as torch_runtime
from . import verifier as verifier
