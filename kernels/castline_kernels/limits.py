"""What the tracking kernels and the stitching of their tracks agree on. Reading it does not load Numba."""

# A faint face that stays this long is taken for a real one.
PERSISTENT_S = 0.3
# A weaker embedding is too unlike its own person to end a track on.
READABLE_STRENGTH = 0.7
# Below this IoU, two boxes have nothing to do with each other.
MIN_OVERLAP = 0.1
# Less IoU than this between samples is a jump.
STEADY_OVERLAP = 0.35
# After a gap or a change of size, a pair that embeddings cannot vouch for needs this IoU.
BLIND_OVERLAP = 0.3
# A face of unknown speed gets no further than this many of its widths between samples.
REACH = 1.5
# The least cosine between a face and a track, where motion vouches for the pair and where it does not.
LINKED_SIMILARITY = 0.2
DOUBTED_SIMILARITY = 0.3
# Among rivals, what a whole overlap is worth in cosine.
OVERLAP_WEIGHT = 0.3
