"""A reply on its way to whoever watches, with keys blanked out even where pieces split one."""

import string
from collections.abc import Callable

_IN_A_KEY = string.ascii_letters + string.digits + string.punctuation


class Feed:
    def __init__(self, show: Callable[[str], None], redact: Callable[[str], str]) -> None:
        self._show = show
        self._redact = redact
        self._last_word: list[str] = []  # Held back, for it may be the start of a key.
        self._open = True

    def add(self, piece: str) -> bool:
        """Whether anyone still waits for the rest."""
        if not self._open:
            return False
        if complete := piece.rstrip(_IN_A_KEY):
            self._last_word.append(complete)
            self.flush()
        self._last_word.append(piece[len(complete) :])
        return True

    def close(self) -> None:
        self._open = False

    def flush(self) -> None:
        text, self._last_word = "".join(self._last_word), []
        self._show(self._redact(text))
