# For skimming: misses small faces and brief appearances.
look_every_s: 0.5
bodies_every_s: 0.8
detector_size: 480
embed_every_s: 3.0
max_gap_s: 1.1
