"""The model file: a mark, a version, JSON, arrays and a checksum. See docs/model-file.md."""

import hashlib
import json
import os
import struct
from collections.abc import Mapping
from typing import Any

import numpy as np

from naivete.data.schema import Schema
from naivete.errors import InputError, shown
from naivete.families.base import Smoothing, check_amounts
from naivete.model.encoding import decode, encode, fields_of
from naivete.model.migration import MIGRATIONS
from naivete.model.model import Model
from naivete.model.online.learner import Learner
from naivete.model.online.model import OnlineModel
from naivete.model.origin import Origin
from naivete.model.plan import Plan
from naivete.model.settings import Settings
from naivete.model.tally import Tally
from naivete.output import replacing
from naivete.statistics.base import checked

VERSION = 2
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
        state = decode(header, stored[_HEAD.size + length :])
        for older in range(version, VERSION):
            state = MIGRATIONS[older](state)
        return _model_of(state)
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
    return {"settings": settings, "origin": fields_of(model.origin)} | model.to_data()


def _model_of(state: dict[str, Any]) -> Model:
    settings, origin = Settings(**state["settings"]), Origin(**state["origin"])
    if (online := state.get("online")) is not None:
        schema = Schema(**online["schema"])
        schema.check()
        check_amounts(*(smoothing := Smoothing(**online["smoothing"])))
        return OnlineModel(Learner.from_data(schema, smoothing, online), settings, origin)
    plan, classes = Plan.from_data(state["plan"]), tuple(state["classes"])
    class_count = checked(state["class_count"], (len(set(classes)),))
    if len(classes) != len(class_count) or (class_count < 0).any():
        raise ValueError("the classes do not match their counts")
    statistics = [
        family.empty(len(classes)).from_data(data)
        for family, data in zip(plan.families, state["statistics"], strict=True)
    ]
    tally = Tally(plan.families, classes, class_count, statistics)
    return Model(plan, tally, settings, origin, int(state["unpruned_rows"]))
