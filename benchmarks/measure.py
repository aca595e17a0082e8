"""Timing, and printing what was measured."""

import statistics
import time


def seconds(function, *arguments):
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def median_ms(function, inputs):
    """Over each input once, after a call that is not counted."""
    first, *others = inputs
    function(first)
    return 1000 * statistics.median(seconds(function, each) for each in others)


def in_turns(*measures):
    """The median of three of each, taken in turns so that a machine's drift falls on all alike."""
    return map(statistics.median, zip(*([measure() for measure in measures] for _ in range(3)), strict=True))


def report(measure, ours, unit="", against=None, name="peer"):
    line = f"{measure:62}{ours:>10.4g} {unit}" if ours < 1000 else f"{measure:62}{ours:>10,.0f} {unit}"
    print(line + (f"    {name} {against:,.4g}, ratio {ours / against:.3g}" if against else ""), flush=True)
