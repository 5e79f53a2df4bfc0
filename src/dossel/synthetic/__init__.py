"""Drawn aerial frames with true labels, for the demo and for tests."""

from dossel.synthetic.flight import DrawnFrame, draw_flight
from dossel.synthetic.frame import draw_frame

__all__ = ["DrawnFrame", "draw_flight", "draw_frame"]
