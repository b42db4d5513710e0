"""Synthetic traffic as a function of the clock: nothing runs, and nothing is stored, for each message."""

import time
import zlib
from bisect import bisect_right
from math import sin, tau
from typing import NamedTuple

DAY = 86_400.0


def fraction(*names: object) -> float:
    """A number in [0, 1) that looks random and depends only on the names."""
    return zlib.crc32(repr(names).encode()) ** 2 * 2_654_435_761 % 1_000_003 / 1_000_003


class Clock:
    """Unix time in whole milliseconds. It never goes back, or offsets would."""

    def __init__(self, latest: float = 0.0) -> None:
        self.latest = latest

    def now(self) -> float:
        self.latest = max(self.latest, round(time.time(), 3))
        return self.latest


class Wave:
    """Time as a topic's traffic feels it: a ripple, a swell and the day make it run from half to 1.5 times as fast."""

    __slots__ = ("_daily", "_phase", "_ripple", "_ripple_height", "_swell", "_swell_height")

    def __init__(self, name: str, *, steady: bool) -> None:
        strength = 0.0 if steady else 1.0
        self._phase = tau * fraction(name, "phase")
        self._ripple = tau / (50 + 70 * fraction(name, "ripple"))
        self._swell = tau / (400 + 900 * fraction(name, "swell"))
        self._ripple_height = strength * 0.1 / self._ripple
        self._swell_height = strength * 0.2 / self._swell
        self._daily = strength * 0.2 * DAY / tau

    def felt(self, at: float) -> float:
        return (
            at
            + self._ripple_height * sin(self._ripple * at + self._phase)
            + self._swell_height * sin(self._swell * at - self._phase)
            + self._daily * sin(at * (tau / DAY))
        )

    def when_felt(self, felt: float) -> float:
        # The slope is within a half of 1, so each step at least halves the error.
        at = felt
        while abs(error := felt - self.felt(at)) > 1e-5:
            at += error
        return at


class Span(NamedTuple):
    """A stretch of time with one mean rate."""

    since: float
    count_before: int
    rate: float
    felt_since: float


class Stream:
    """The synthetic messages of one partition. `skew` sets its waves a little apart from its neighbours'."""

    __slots__ = ("skew", "spans", "wave")

    def __init__(self, wave: Wave, skew: float, spans: list[Span]) -> None:
        self.wave, self.skew, self.spans = wave, skew, spans

    @property
    def rate(self) -> float:
        return self.spans[-1].rate if self.spans else 0.0

    def count(self, at: float) -> int:
        spans = self.spans
        if not spans or at < spans[0].since:
            return 0
        since, count, rate, felt_since = spans[-1]
        if at >= since:
            return count + int(rate * (self.wave.felt(at + self.skew) - felt_since)) if rate else count
        position = bisect_right(spans, at, key=lambda span: span.since)
        _, count, rate, felt_since = spans[position - 1]
        return min(count + int(rate * (self.wave.felt(at + self.skew) - felt_since)), spans[position].count_before)

    def written_at(self, index: int) -> float:
        position = bisect_right(self.spans, index, key=lambda span: span.count_before)
        span = self.spans[position - 1]
        at = self.wave.when_felt(span.felt_since + (index + 1 - span.count_before) / span.rate) - self.skew
        return at if position == len(self.spans) else min(at, self.spans[position].since)

    def set_rate(self, rate: float, now: float) -> None:
        if rate != self.rate:
            self.spans.append(Span(now, self.count(now), rate, self.wave.felt(now + self.skew)))

    def fill(self, count: int, since: float, until: float) -> None:
        """Give an unused stream a past of exactly `count` messages."""
        first, last = self.wave.felt(since + self.skew), self.wave.felt(until + self.skew)
        self.spans += Span(since, 0, (count + 0.5) / (last - first), first), Span(until, count, 0.0, last)
