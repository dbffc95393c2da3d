"""Scoring vectors and models."""
