"""Fills the templates of credentials.yaml, so that no whole credential is ever written out."""

import random
import re
import string
import uuid

from sluicegate.filters.leaks.credentials import CHECKSUMS, FORMATS

ALNUM = string.ascii_letters + string.digits
ALPHABETS = {
    "alnum": ALNUM,
    "key": ALNUM + "_-",
    "base64": ALNUM + "+/",
    "hex": "0123456789abcdef",
    "upper": string.ascii_uppercase + string.digits,
    "lower": string.ascii_lowercase + string.digits,
    "digits": string.digits,
    "bech32_digits": "QPZRY9X8GF2TVDW0S3JN54KHCE6MUA7L",
}


def filled(template, seed=0):
    chance, text = random.Random(f"{template}{seed}"), ""
    for literal, name, length in re.findall(r"([^<]*)(?:<(\w+)(?::(\d+))?>|$)", template):
        text += literal
        if name in CHECKSUMS:
            text += CHECKSUMS[name][1](text)
        elif name == "uuid":
            text += str(uuid.UUID(bytes=chance.randbytes(16)))
        elif name:
            text += "".join(chance.choices(ALPHABETS[name], k=int(length)))
    return text


def credential(kind, seed=0):
    return filled(FORMATS[kind].catch, seed)
