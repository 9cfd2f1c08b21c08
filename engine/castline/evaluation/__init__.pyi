from . import moments as moments
from . import plot as plot
from . import scoring as scoring
from . import truth as truth
