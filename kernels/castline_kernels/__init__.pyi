from . import colours as colours
from . import cuda_compiling as cuda_compiling
from . import cuda_distances as cuda_distances
from . import cuda_queue as cuda_queue
from . import cuda_spread as cuda_spread
from . import faiss_search as faiss_search
from . import surfaces as surfaces
from . import torch_search as torch_search
