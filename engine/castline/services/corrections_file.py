"""The corrections file, which is JSON."""

import json
import re
import unicodedata
from dataclasses import asdict, replace
from typing import Literal

from pydantic import BaseModel, ValidationError

from castline.errors import UsageError
from castline.model.corrections import Action, Correction
from castline.services.names import clean_name


class _File(BaseModel, extra="forbid", allow_inf_nan=False):
    castline_corrections: Literal[1]
    actions: list[Action]


def dump_actions(actions: list[Action]) -> bytes:
    lines = ",\n".join(json.dumps(asdict(action), ensure_ascii=False) for action in actions)
    return f'{{"castline_corrections": 1, "actions": [\n{lines}\n]}}\n'.encode()


def parse_actions(content: bytes) -> list[Action]:
    try:
        actions = _File.model_validate(json.loads(content)).actions
    except ValidationError as error:
        problem = error.errors()[0]
        raise UsageError(f"not a corrections file ({'.'.join(map(str, problem['loc']))}: {problem['msg']})") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"not a corrections file ({error})") from None
    for action in actions:
        if not action.corrections or not all(map(_is_whole, action.corrections)):
            raise UsageError(f"action {action.id} lacks something that its kind needs")
    return [replace(action, corrections=list(map(_tidied, action.corrections))) for action in actions]


def _tidied(correction: Correction) -> Correction:
    """Editors may store accents apart from their letters. A cast's names can hold any other character."""
    name = correction.name and unicodedata.normalize("NFC", correction.name)
    return replace(correction, name=name, new_name=correction.new_name and clean_name(correction.new_name))


def _is_whole(correction: Correction) -> bool:
    kind, name = correction.kind, correction.name
    if re.search(r"[\ud800-\udfff]", name or ""):
        return False
    if (kind == "split") != (correction.at_s is not None) or (kind in ("name", "group", "rename") and not name):
        return False
    if kind == "rename":
        return bool(correction.new_name) and correction.fingerprint is None
    return bool(correction.fingerprint and correction.boxes)
