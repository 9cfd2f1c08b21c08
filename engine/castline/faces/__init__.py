"""Model packs, network runtimes, detection, alignment and embedding."""

# The sides of the cells that both families of detector predict for, in pixels.
STRIDES = (8, 16, 32)
