"""Trains WaveGAN. See docs/papers/wavegan.md."""
