"""Example data."""

from dimred.datasets.kbit import load_kbit

__all__ = ["load_kbit"]
