"""Decides whether simulators show numbers or symbols. Both sides must be read in one way."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from tracegap.adapters.base import Adapter
from tracegap.adapters.compiling import CLOCK
from tracegap.adapters.layout import Layout, Misfit
from tracegap.adapters.spaces import is_continuous
from tracegap.adapters.values import NEEDS_SYMBOLS, has_fractions
from tracegap.errors import Error, blamed_on

# With no declared space, a smaller array of whole numbers stays a symbol, which may change shape.
_MOST_IN_A_SYMBOL = 32
# A trial that pays more amounts than this has real rewards. Each would take memory as a symbol.
_MOST_REWARDS_IN_SYMBOLS = 16
# None may be an observation.
_OVER = object()


class Survey(NamedTuple):
    """What a short trial showed of one simulator."""

    layout: Layout | None
    is_real: bool
    #: Why there is no layout.
    obstacle: str = ""


def _survey(simulator: Adapter, shared_actions: set[str], seconds: float) -> Survey:
    deadline = CLOCK.without_compiling() + seconds
    space = simulator._observation_space
    layout = first = None
    is_real = is_continuous(space)
    usable = [i for i, name in enumerate(simulator.actions) if name in shared_actions]
    trial = simulator.trial_observations(usable)
    try:
        with blamed_on(simulator.name):
            first = next(trial)
        layout = Layout(first, space)
        is_real = is_real or (bool(simulator.shows_numbers) and not layout.is_whole)
        later = _until_failure(trial)
        while any(leaf.is_whole for leaf in layout.leaves) or not (is_real or layout.has_fractions):
            if CLOCK.without_compiling() > deadline or (example := next(later, _OVER)) is _OVER:
                break
            layout.learn(example)
    except Misfit as misfit:
        is_real = is_real or (layout.has_fractions if layout else has_fractions(first))
        return Survey(None, is_real, f"{simulator.name}'s observation{misfit}")
    finally:
        trial.close()
    return Survey(layout, is_real or layout.has_fractions)


def _until_failure(trial: Iterator[Any]) -> Iterator[Any]:
    # If a step fails, the run will too, and say so.
    with suppress(Exception):
        yield from trial


def _prefers_numbers(simulator: Adapter, layout: Layout, beside_a_program: bool) -> bool:
    if simulator.shows_numbers or layout.size > _MOST_IN_A_SYMBOL:
        return True
    has_array = any(leaf.size > 1 for leaf in layout.leaves)
    is_declared = simulator._observation_space is not None
    pays_reals = len(simulator.trial_rewards) > _MOST_REWARDS_IN_SYMBOLS
    return simulator.continuous_actions is not None or (
        is_declared and (has_array or pays_reals or beside_a_program)
    )


def _outline(layout: Layout) -> list[str]:
    """For each number, the keys that lead to it. Positions do not count."""
    keys = [re.sub(r"\[\d+]", "", leaf.path) for leaf in layout.leaves]
    return [key for key, leaf in zip(keys, layout.leaves, strict=True) for _ in range(leaf.size)]


def _refuse_continuous_spaces(simulators: Sequence[Adapter], reason: str) -> None:
    for each in simulators:
        if each.discretize is None and is_continuous(each._observation_space):
            raise Error(
                f"the observation space of {each.name} is continuous, and {reason}. {NEEDS_SYMBOLS}"
            )


def agree_on_numbers(
    simulators: Sequence[Adapter],
    *,
    beside_a_model: bool,
    beside_a_program: bool,
    wants_symbols: bool,
    wants_parts: bool,
    seconds: float = math.inf,
) -> None:
    """Gives all of them a layout, or none. `wants_symbols` yields only to real numbers.

    `wants_parts` is for a choice of fields, which only numbers have. The trial of each takes about
    `seconds` at most.
    """
    if beside_a_model:
        return _refuse_continuous_spaces(simulators, "a model shows only symbols")
    for each in simulators:
        if each.discretize is not None or each.shows_numbers is False:
            return _refuse_continuous_spaces(simulators, f"{each.name} shows only symbols")
    shared = set.intersection(*(set(each.actions) for each in simulators))
    # A subclass of the user's own is tried only if it asks, or if nothing else would do.
    surveys = {
        i: _survey(each, shared, seconds)
        for i, each in enumerate(simulators)
        if wants_parts or each.shows_numbers or not each._is_the_users
    }
    is_real = any(survey.is_real for survey in surveys.values())
    if not (is_real or wants_parts) and (wants_symbols or len(surveys) < len(simulators)):
        return None
    layouts = []
    for i, each in enumerate(simulators):
        layout, _, obstacle = surveys.get(i) or _survey(each, shared, seconds)
        if layout is None and is_real:
            raise Error(
                f"{obstacle}, so continuous observations cannot be compared as numbers. Change "
                f"that part with a wrapper, or make symbols of them. {NEEDS_SYMBOLS}"
            )
        if layout is None:
            return None
        layouts.append(layout)
    pairs = list(zip(simulators, layouts, strict=True))
    if (
        is_real
        or wants_parts
        or (
            all(each.is_whole and _outline(each) == _outline(layouts[0]) for each in layouts)
            and any(_prefers_numbers(*pair, beside_a_program) for pair in pairs)
        )
    ):
        for simulator, layout in pairs:
            simulator.read_as(layout)
    return None
