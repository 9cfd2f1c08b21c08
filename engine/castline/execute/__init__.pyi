from . import cluster as cluster
from . import vetting as vetting
