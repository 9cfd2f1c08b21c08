from . import siamese as siamese
