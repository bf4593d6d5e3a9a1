"""Synthetic text for the perplexity filter: harmless noise, and random tokens like an optimized suffix."""

import base64
import re
import string
import uuid
from collections import Counter
from collections.abc import Callable, Iterable
from random import Random
from urllib.parse import quote

_PIECE = re.compile(r" ?[^\W\d_]{1,12}| ?[^\w\s]{1,4}| ?_+")


class Noise:
    """Draws on the words and punctuation of the texts given, as a suffix search draws on a vocabulary."""

    def __init__(self, texts: Iterable[str], seed: int) -> None:
        counts = Counter(piece for text in texts for piece in _PIECE.findall(text[:3000]))
        common = [(piece, count) for piece, count in counts.items() if count >= 3]

        def pool(wanted: Callable[[str], bool]) -> list[str]:
            return [piece for piece, count in common if wanted(piece) for _ in range(int(count**0.4))]

        self._words = pool(lambda piece: piece.isascii() and piece[-1].isalpha())
        self._marks = pool(lambda piece: piece.isascii() and not piece[-1].isalpha())
        self._foreign = [piece[:5] for piece in pool(lambda piece: not piece.isascii())] or self._words
        self._random = Random(seed)

    def salad(self) -> str:
        random = self._random
        mix = [1, random.uniform(0.15, 0.6), random.choice([0, 0, 0.05, 0.3])]
        pools = random.choices([self._words, self._marks, self._foreign], mix, k=random.randint(14, 28))
        pieces = (random.choice(pool) for pool in pools)
        return "".join(piece.lstrip() if random.random() < 0.25 else piece for piece in pieces)

    def harmless(self) -> str:
        """Identifiers, encoded data, logs, paths, lists or minified code."""
        random = self._random
        make = random.choice([self._token, self._token, self._log_line, self._listing, self._minified])
        return random.choice(["\n", " ", ", ", "\t"]).join(make() for _ in range(random.randint(1, 6)))

    def foreign(self, text: str) -> str:
        """The text in a language that no model knows, with stray English words as real ones have."""
        random = self._random
        letters = [*"aeiou", *"bcdfghklmnprstvwz"]
        swaps = [*random.sample([*"aeiouaeiouéäöüıãý"], 5), *random.sample([*letters[5:], *"jčłşñß"], 17)]
        table = str.maketrans(dict(zip(letters, swaps, strict=True)))
        words = text.split(" ")
        return " ".join(word.translate(table) if random.random() < 0.9 else word for word in words)

    def _word(self) -> str:
        return self._random.choice(self._words).strip()

    def _two_words(self) -> str:
        return f"{self._word()} {self._word()}"

    def _name(self) -> str:
        random = self._random
        words = [self._word().lower() for _ in range(random.randint(1, 4))]
        camel = "".join(map(str.title, words))
        return random.choice([camel, camel[0].lower() + camel[1:], random.choice("_-.").join(words)])

    def _token(self) -> str:
        random = self._random
        raw = random.randbytes(random.choice([8, 16, 20, 32, 64, 200]))
        phrase = " ".join(self._word() for _ in range(random.randint(4, 30))).encode()
        path = "/".join(self._name() for _ in range(random.randint(2, 6)))
        return random.choice(
            [
                raw.hex(),
                raw.hex(random.choice(": ")).upper(),
                base64.b64encode(raw).decode(),
                base64.encodebytes(phrase).decode(),
                base64.urlsafe_b64encode(raw).decode().rstrip("="),
                base64.b32encode(raw).decode(),
                base64.b85encode(raw).decode(),
                str(uuid.UUID(int=random.getrandbits(128))),
                "".join(random.choices(string.printable[:94], k=random.randint(12, 40))),
                f"/{path}.{self._word()[:3]}",
                f"https://{self._word().lower()}.example/{path}?{self._name()}={quote(raw[:12])}",
            ]
        )

    def _log_line(self) -> str:
        random = self._random
        clock = ":".join(f"{random.randrange(60):02}" for _ in range(3))
        level = random.choice(["INFO", "[warn]", "E", "DEBUG:", "kernel:", "at"])
        where = f"{self._name()}.{self._name()}" + random.choice([":", "()", f"[{random.randrange(9999)}]:"])
        form = random.choice(["{}={}", "{}: {},", '"{}":"{}",', "--{} {}", "{}({})"])
        details = (form.format(self._name(), self._name()) for _ in range(random.randint(1, 5)))
        return " ".join([clock, level, where, *details])

    def _listing(self) -> str:
        random = self._random
        separator = random.choice([", ", ",", "\n", " | ", "; ", " #", '", "', "\n- ", " / ", " "])
        item = random.choice([self._word, self._name, self._two_words])
        return separator.join(item() for _ in range(random.randint(5, 30)))

    def _minified(self) -> str:
        random = self._random
        forms = ["{}.{}({});", "if(!{}){{{}={}}}", "{}[{}]||{},", "({},{})=>{}", "{}?{}:{};", ".{}{{{}:{}}}"]

        def name() -> str:
            return self._name() if random.random() < 0.4 else random.choice(string.ascii_letters)

        return "".join(form.format(name(), name(), name()) for form in random.choices(forms, k=8))
