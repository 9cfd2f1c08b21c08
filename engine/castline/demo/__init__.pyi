from .clip import COLLINS as COLLINS
from .clip import HOPPER as HOPPER
from .clip import make_demo as make_demo
from .clip import portrait as portrait
