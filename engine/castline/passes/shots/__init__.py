"""The shots pass: where the picture cuts."""
