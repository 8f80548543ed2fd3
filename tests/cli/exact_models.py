"""Small POMDPs whose numbers are exact decimals, and answers by brute force in fractions."""

from copy import deepcopy
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction


@dataclass
class Pomdp:
    """`moves[action][state]` is a row of T, and `shows[action][next state]` a row of O.

    Entries are `Decimal` or `float`. A row stands for itself divided by its sum.
    """

    start: list
    moves: list
    shows: list

    def rows(self):
        return [self.start, *(row for table in self.moves + self.shows for row in table)]

    def write(self, path):
        def lines(rows):
            return "".join(" ".join(map(str, row)) + "\n" for row in rows)

        text = f"states: {len(self.start)}\nactions: {len(self.moves)}\n"
        text += f"observations: {len(self.shows[0][0])}\nstart: {lines([self.start])}"
        for action, (moves, shows) in enumerate(zip(self.moves, self.shows, strict=True)):
            text += f"T: {action}\n{lines(moves)}O: {action}\n{lines(shows)}"
        path.write_text(text)
        return path

    def exactly(self):
        copy = deepcopy(self)
        for row in copy.rows():
            fractions = [Fraction(str(entry)) for entry in row]
            row[:] = [entry / sum(fractions) for entry in fractions]
        return copy

    def steps(self):
        return [(a, o) for a in range(len(self.moves)) for o in range(len(self.shows[0][0]))]

    def after(self, weights, action, seen):
        return [
            shows[seen] and shows[seen] * sum(w * row[state] for w, row in pairs if row[state])
            for pairs in [list(zip(weights, self.moves[action], strict=True))]
            for state, shows in enumerate(self.shows[action])
        ]

    def before(self, predictions, action, seen):
        later = [p * shows[seen] for p, shows in zip(predictions, self.shows[action], strict=True)]
        return [sum(t * p for t, p in zip(row, later, strict=True)) for row in self.moves[action]]

    def probability(self, trace):
        weights = self.start
        for step in trace:
            weights = self.after(weights, *step)
        return sum(weights)


def gap(p, q):
    return abs(p - q) / (p + q) if p != q else 0


def widest_gaps(first, second, depth):
    """For each length from 1, the widest relative gap of any trace."""
    level = [(first.start, second.start)]
    for _ in range(depth):
        level = [(first.after(x, *s), second.after(y, *s)) for x, y in level for s in first.steps()]
        level = [(x, y) for x, y in level if any(x) or any(y)]
        yield max(gap(sum(x), sum(y)) for x, y in level)


def span(vectors, following):
    """The independent vectors of the least space that has these and is closed under `following`."""
    rows, found, waiting = {}, [], list(vectors)
    for vector in waiting:
        left = vector
        for pivot, row in rows.items():
            left = [a - left[pivot] * b for a, b in zip(left, row, strict=True)]
        pivot = next((i for i, entry in enumerate(left) if entry), None)
        if pivot is not None:
            rows[pivot] = [entry / left[pivot] for entry in left]
            found.append(vector)
            waiting.extend(following(vector))
    return found


def are_equal(first, second):
    n = len(first.start)
    basis = span(
        [first.start + second.start],
        lambda v: [first.after(v[:n], *s) + second.after(v[n:], *s) for s in first.steps()],
    )
    return all(sum(vector[:n]) == sum(vector[n:]) for vector in basis)


def rank(model):
    certain = [Fraction(1)] * len(model.start)
    return len(span([certain], lambda v: [model.before(v, *step) for step in model.steps()]))


def random_row(random, size, rare):
    """Hundredths that sum to 1, and now and then a rare entry, which the sum then passes 1 by."""
    row = [Decimal(0)] * size
    cuts = sorted(random.sample(range(1, 100), random.choice([0, 1, 1, 2])))
    for low, high in zip([0, *cuts], [*cuts, 100], strict=True):
        row[random.randrange(size)] += Decimal(high - low) / 100
    place = random.randrange(size)
    if not row[place] and random.random() < rare:
        row[place] = Decimal(random.randint(1, 8)).scaleb(-random.randint(7, 30))
    return row


def random_pomdp(random, rare=0.8):
    states = random.randint(2, 5)
    actions, observations = random.choice([(1, 2), (1, 2), (1, 3), (2, 2)])

    def tables(size):
        return [[random_row(random, size, rare) for _ in range(states)] for _ in range(actions)]

    return Pomdp(random_row(random, states, rare), tables(states), tables(observations))


def with_state_split(model, random, in_doubles=False):
    """The same behaviour, with each arrival in one state shared unevenly with a new one."""
    copy = deepcopy(model)
    state = random.randrange(len(copy.start))
    for table in copy.moves + copy.shows:
        table.append(list(table[state]))
    for row in [copy.start, *(row for table in copy.moves for row in table)]:
        share = random.random() if in_doubles else Decimal(random.randint(1, 9)) / 10
        whole = float(row[state]) if in_doubles else row[state]
        row[state] = whole * share
        row.append(whole * (1 - share))
    return copy


def with_last_digit_changed(model, random):
    """One entry moves by 1 in its last digit, which for a likely one is its 6th to 14th decimal."""
    copy = deepcopy(model)
    row = random.choice(copy.rows())
    place = random.choice([i for i, entry in enumerate(row) if entry])
    is_rare = row[place] < Decimal("1e-6")
    digit = row[place].as_tuple().exponent if is_rare else -random.randint(6, 14)
    row[place] += Decimal(-1 if row[place] == 1 else 1).scaleb(digit)
    return copy
