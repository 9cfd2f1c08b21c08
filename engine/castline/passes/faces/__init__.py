"""The faces pass: samples frames, then detects, tracks and embeds the faces in them."""
