"""Splits the recorded phones in two, so that no model is on both sides."""

import random
import re

from sniffd.capture.frames.elements import read_signature
from sniffd.research.evaluation.study import published


def by_model(phones):
    """Lists of phones. Two are of one model if their data sets say so, or if they send the same signature."""
    models = []
    for phone in phones:
        marks, members = {_model_name(phone), *_signatures(phone)}, [phone]
        for same in [model for model in models if model[0] & marks]:
            models.remove(same)
            marks, members = marks | same[0], [*same[1], *members]
        models.append((marks, members))
    return [members for _, members in models]


def split_by_model(phones, seed):
    models = by_model(phones)
    first = {phone.name for model in random.Random(seed).sample(models, len(models) // 2) for phone in model}
    return [[phone for phone in phones if (phone.name in first) == side] for side in (True, False)]


def _model_name(phone):
    """Pintor and Atzori name a phone by a letter, and Baccichet and colleagues as MODEL-LETTER."""
    known = published.DEVICES.get(phone.name)
    model = known.model.removeprefix("Apple ") if known else re.sub(r"-\w$", "", phone.name)
    return model.replace(" ", "").lower()


def _signatures(phone):
    bodies = {sent.body for recording in phone.recordings for scan in recording for sent in scan}
    return {read_signature(body) for body in bodies}
