"""Find lone specks on open water, where a canoe may be too thin for the map to see."""

import cv2
import numpy as np

from dossel.arrays import Bytes, Mask
from dossel.model.pyramid import Pyramid

_LEAST_WATER = 1000
"""In cells."""
_JOIN, _HULL, _OFFSHORE, _NEAR = (np.ones((side, side), np.uint8) for side in (3, 15, 19, 41))
_AROUND = (31, 31)
_LEAFY = 135
"""The greenness of an islet or a raft of weed."""
_WHITE, _MUDDY = 235, 145
"""In glare, which is bright and not warm, a calm patch is as dark as a hull."""
_STEP = 18
"""On the pyramid's scale: how far a speck differs from calm water."""
_MOST_COMPANY = 0.02
"""A speck grows to its whole hull unless more than this share of the water around it glints."""
_ALONE, _AMID_GLINT = 215, 185
_CHOP = 4
"""On rippled or glinting water it must also beat this many times the mean step around it."""


def specks(levels: Pyramid, wet: Mask) -> Bytes | None:
    """A confidence for the cells that stand out from the `wet` ones all round, if any do."""
    if np.count_nonzero(wet) < _LEAST_WATER:
        return None
    filled = cv2.dilate(wet.view(np.uint8), _HULL)
    # At the frame's edge a sliver of shore would pass for a speck.
    afloat = cv2.erode(filled, _OFFSHORE, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
    planes = [levels.plane(name, 0) for name in ("bright", "green", "warm")]
    means = [cv2.blur(plane, _AROUND) for plane in planes]
    step = np.maximum.reduce(list(map(cv2.absdiff, planes, means, strict=False)))
    needed = cv2.convertScaleAbs(cv2.blur(step, _AROUND), alpha=_CHOP, beta=_STEP)
    in_glare = (means[0] > _WHITE) & (means[2] < _MUDDY)
    step *= (planes[1] < _LEAFY) & ~in_glare
    lone = (step > needed).view(np.uint8) * afloat
    if not cv2.hasNonZero(lone):
        return None
    # A hull stands out at least a quarter as much as its cabin, and its wake does not.
    strong = step > np.maximum(cv2.dilate(step, _NEAR) // 4, _STEP)
    parts = strong * cv2.dilate(lone, _HULL) * afloat
    company = cv2.blur((strong * afloat > parts) * np.uint8(255), _AROUND)
    calm = cv2.dilate(company, _HULL) < 255 * _MOST_COMPANY
    found = np.maximum(lone * _AMID_GLINT, parts * calm * _ALONE)
    return np.asarray(cv2.morphologyEx(found, cv2.MORPH_CLOSE, _JOIN), np.uint8)
