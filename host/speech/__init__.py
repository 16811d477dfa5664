"""Emotion from a voice: features on the host, and an FFP network on any device."""
