from . import colours as colours
from . import cuda_distances as cuda_distances
from . import cuda_launch as cuda_launch
from . import cuda_spread as cuda_spread
from . import faiss_search as faiss_search
from . import torch_search as torch_search
