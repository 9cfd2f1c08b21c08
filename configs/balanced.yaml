# The default. Every other preset, and a --config file, overrides these keys.

# Seconds between sampled frames, which are searched for faces; 0 samples every frame.
# Raising it is faster and blurs tracks' edges.
look_every_s: 0.2
# The least seconds between sampled frames that are also searched for bodies, which finds people who have turned away.
# Raising it is faster and misses more of them.
bodies_every_s: 0.3
# The decoder may drop frames while those it keeps are at most this far apart; 0 keeps all.
# It is also how far apart frames are first compared for cuts.
# Raising it is faster and places cuts less exactly. Only 0 also decodes every picture exactly.
frame_step_s: 0.17
# Longer side, in pixels, of the picture that the detector sees. Raising it finds smaller faces, slower.
detector_size: 640
# A track gets a fresh embedding at least this often, in seconds; 0 embeds every face.
# Raising it is faster and gives the labeller fewer views.
embed_every_s: 1.5
# A face may go unseen this long and still continue its track. Raising it risks joining two people.
max_gap_s: 0.5
# Embeddings and crops stored for a track in each minute of the video. Raising it grows the library.
faces_per_track: 12
# auto uses the hardware's fastest types (bfloat16 and 8-bit integers on recent CPUs); float32 is the same everywhere.
precision: auto
