"""The model file: a mark, a version, JSON, arrays and a checksum. See docs/model-file.md."""

import hashlib
import json
import os
import struct
from collections.abc import Mapping
from typing import Any

import numpy as np

from naivete.data.files.output import replacing
from naivete.data.kinds import KINDS
from naivete.errors import InputError, shown
from naivete.families.base import checked
from naivete.families.registry import FAMILIES
from naivete.model.encoding import decode, encode, fields_of
from naivete.model.growth import described
from naivete.model.model import Model, Origin
from naivete.model.plan import Plan
from naivete.model.settings import Settings
from naivete.model.tally import Tally
from naivete.model.tuning import Tuning

VERSION = 1
_MARK = b"naivete\0"
_HEAD = struct.Struct("<8sIQ")  # The mark, the version and the length of the JSON.
_CHECKSUM = hashlib.sha256().digest_size

Path = str | os.PathLike[str]


def save_model(model: Model, path: Path) -> None:
    body = bytearray()
    with model.lock:
        header = json.dumps(encode(_state_of(model), body), separators=(",", ":")).encode()
    parts = (_HEAD.pack(_MARK, VERSION, len(header)), header, body)
    checksum = hashlib.sha256()
    with replacing(path) as file:
        for part in parts:
            checksum.update(part)
            file.write(part)
        file.write(checksum.digest())


def load_model(path: Path) -> Model:
    name = shown(os.fspath(path))
    with open(path, "rb") as file:
        content = file.read(len(_MARK))
        if content != _MARK:
            raise InputError(
                f"{name} is not a naivete model. Make one with `naivete train` or save()."
            )
        content += file.read()
    damaged = f"{name} is damaged: {{}}. Restore it from a copy, or train again."
    if len(content) < _HEAD.size + _CHECKSUM:
        raise InputError(damaged.replace("{}", "it is cut short"))
    _, version, length = _HEAD.unpack_from(content)
    if version > VERSION:
        raise InputError(
            f"{name} has format version {version}, from a newer naivete; this one reads up to "
            f"{VERSION}. Upgrade naivete."
        )
    stored = memoryview(content)[:-_CHECKSUM]
    if hashlib.sha256(stored).digest() != content[-_CHECKSUM:]:
        raise InputError(
            damaged.replace("{}", "it was cut short or altered (the checksum differs)")
        )
    try:
        header = json.loads(bytes(stored[_HEAD.size : _HEAD.size + length]))
        return _model_of(decode(header, stored[_HEAD.size + length :]))
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        ArithmeticError,
        RecursionError,
    ) as error:
        raise InputError(damaged.replace("{}", f"its parts do not fit ({error})")) from None


def _state_of(model: Model) -> dict[str, Any]:
    settings = fields_of(model.settings)
    if not isinstance(settings["priors"], str | Mapping | None):
        settings["priors"] = [float(share) for share in settings["priors"]]
    if not isinstance(settings["random_state"], int | np.integer):
        settings["random_state"] = None
    plan, tally = model.plan, model.tally
    return {
        "settings": settings,
        "origin": fields_of(model.origin),
        "plan": described(plan),
        "classes": tally.classes,
        "weights": tally.weights,
        "stats": [block.pack(stats) for block, stats in zip(plan.blocks, tally.stats)],
    }


def _model_of(state: dict[str, Any]) -> Model:
    """Kernels check no bounds, so every size that they rely on is checked here."""
    stored = state["plan"]
    blocks = tuple(FAMILIES[family](**fields) for family, fields in stored["blocks"])
    tuning = None if stored["tuning"] is None else Tuning(**stored["tuning"])
    plan = Plan(**stored | {"blocks": blocks, "tuning": tuning})
    if len(plan.columns) != len(plan.kinds) or not set(plan.kinds) <= set(KINDS):
        raise ValueError("the kinds do not match the columns")
    width = plan.n_features
    for block in blocks:
        if not 0 < len(block.features) <= width or not set(block.features) <= set(range(width)):
            raise ValueError("a block counts a column that is not there")
        block.check()
    if tuning is not None:
        tuning.check(blocks, width)
    classes = tuple(state["classes"])
    weights = checked(state["weights"], (len(set(classes)),))
    if len(classes) != len(weights) or (weights < 0).any():
        raise ValueError("the classes do not match their weights")
    stats = [
        b.unpack(packed, len(classes)) for b, packed in zip(blocks, state["stats"], strict=True)
    ]
    tally = Tally(blocks, classes, weights, stats)
    return Model(plan, tally, Settings(**state["settings"]), Origin(**state["origin"]))
