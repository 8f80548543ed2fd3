"""A subclass of `Adapter`, in each form that its docstring has shown since release 4aff079."""

import itertools
import random

import pytest

import tracegap
from tracegap.adapters import Adapter, Box


class Dice(Adapter):
    """Shows a throw of its die plus its action. An episode ends at a 0, so that some go idle."""

    def __init__(self, faces, is_batched, is_continuous, shows_numbers):
        super().__init__("dice", Box(0, 1, (1,)) if is_continuous else [0, 1])
        self.faces, self.shows_numbers, self.is_continuous = faces, shows_numbers, is_continuous
        self.idled = self.copied = 0
        if is_batched:
            self.batch = 8
            self.reset = lambda count: [self.shown(1) for _ in range(count)]
            self.step = lambda actions: list(map(self.thrown, actions))
        else:
            self.reset_one, self.step_one = lambda: self.shown(1), self.thrown

    def seed(self, seed):
        self.random = random.Random(seed)

    def shown(self, total):
        seen = {"total": total / 3} if self.shows_numbers else total
        return self.sighting(seen, reward=1, terminated=total == 0)

    def thrown(self, action):
        if action is None if self.is_continuous else action == -1:
            self.idled += 1
            return 0
        added = round(action[0]) if self.is_continuous else self.action_values[action]
        return self.shown(self.random.randrange(self.faces) + added)

    def step_copies(self, actions):
        self.copied += 1
        return list(map(self.thrown, actions))


def verdict(first, second, **options):
    return tracegap.compare(
        first, second, steps=4000, alpha=1e-5, early_stop=True, **options
    ).verdict


@pytest.mark.parametrize("form", list(itertools.product([False, True], repeat=3)), ids=str)
def test_each_form_is_compared(form):
    first = Dice(2, *form)
    assert verdict(first, Dice(2, not form[0], *form[1:])) == "undetected"
    assert verdict(first, Dice(3, *form)) == "different"
    assert (first.idled > 0) == form[0]


@pytest.mark.parametrize("is_batched", [False, True])
def test_copies_are_stepped_for_moments(is_batched):
    first, second, other = (Dice(faces, is_batched, False, False) for faces in (2, 2, 3))
    assert verdict(first, second, moments=2, horizon=2) == "undetected"
    assert verdict(first, other, moments=2, horizon=2) == "different"
    assert first.copied > 0
