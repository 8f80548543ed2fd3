"""Models as plain tables, and answers worked out straight from the definitions."""

import json
from collections import defaultdict
from dataclasses import dataclass

from harness import run


@dataclass
class Tables:
    """`steps[state, action]` maps (next state, observation) to its probability."""

    states: list
    actions: list
    observations: list
    start: dict
    steps: dict

    def write(self, path):
        transitions, emissions = [], []
        for (state, action), outcomes in self.steps.items():
            arrivals = defaultdict(dict)
            for (next_state, seen), chance in outcomes.items():
                arrivals[next_state][seen] = chance
            totals = {next_state: sum(row.values()) for next_state, row in arrivals.items()}
            key = {"action": action, "state": state}
            transitions.append({**key, "next": totals})
            for next_state, row in arrivals.items():
                shares = {seen: chance / totals[next_state] for seen, chance in row.items()}
                emissions.append({**key, "next": next_state, "observation": shares})
        names = {kind: getattr(self, kind) for kind in ("states", "actions", "observations")}
        tables = {"start": self.start, "transitions": transitions, "emissions": emissions}
        path.write_text(json.dumps({"format": "tracegap-model", "version": 1, **names, **tables}))
        return path

    def after(self, weights, action, observation=None):
        """The weight of each state after a step. None stands for any observation."""
        following = defaultdict(float)
        for state, weight in weights.items():
            for (next_state, seen), chance in self.steps[state, action].items():
                if observation in (None, seen):
                    following[next_state] += weight * chance
        return following

    def probability(self, steps, weights=None):
        weights = self.start if weights is None else weights
        for action, observation in steps:
            weights = self.after(weights, action, observation)
        return sum(weights.values())

    def last_step(self, trace):
        steps = [(step["action"], step["observation"]) for step in trace]
        return self.probability(steps) / self.probability(steps[:-1])


def scaled(row):
    total = sum(row.values())
    return {key: weight / total for key, weight in row.items()}


def tables_of(path, scratch):
    """Any model that `convert` can list, row by row."""
    assert run("convert", path, scratch / "listed.json").returncode == 0
    model = json.loads((scratch / "listed.json").read_text())
    names = [
        [str(i) for i in range(model[kind])] if isinstance(model[kind], int) else model[kind]
        for kind in ("states", "actions", "observations")
    ]
    emissions = {
        (row["action"], row.get("state"), row["next"]): scaled(row["observation"])
        for row in model["emissions"]
    }
    steps = {}
    for row in model["transitions"]:
        action, state = row["action"], row["state"]
        steps[state, action] = {
            (next_state, seen): chance * share
            for next_state, chance in scaled(row["next"]).items()
            for seen, share in (
                emissions.get((action, state, next_state)) or emissions[action, None, next_state]
            ).items()
        }
    return Tables(*names, scaled(model.get("start") or model["reset"][0]["start"]), steps)


def random_tables(random, states=3, actions=2, observations=2, outcomes=3):
    names = [
        [f"{letter}{i}" for i in range(n)]
        for letter, n in zip("sao", (states, actions, observations), strict=True)
    ]

    def row(draw):
        return scaled({draw(): random.randint(1, 9) for _ in range(outcomes)})

    steps = {
        (state, action): row(lambda: (random.choice(names[0]), random.choice(names[2])))
        for state in names[0]
        for action in names[1]
    }
    return Tables(*names, row(lambda: random.choice(names[0])), steps)


def split_and_shuffled(model, random):
    """The same behaviour, with one state split unevenly in two and all in another order."""
    original = random.choice(model.states)
    twin = original + "-twin"

    def shares(state):
        part = random.uniform(0.1, 0.9)
        return [(state, part), (twin, 1 - part)] if state == original else [(state, 1)]

    steps = {
        (state, action): {
            (copy, seen): chance * part
            for (next_state, seen), chance in model.steps[
                original if state == twin else state, action
            ].items()
            for copy, part in shares(next_state)
        }
        for state in [*model.states, twin]
        for action in model.actions
    }
    start = {
        copy: chance * part for state, chance in model.start.items() for copy, part in shares(state)
    }
    states = random.sample([*model.states, twin], len(model.states) + 1)
    return Tables(states, model.actions, model.observations, start, steps)


def variation(first, second, horizon):
    """The most total variation of whole traces that any tester gets."""

    def value(weights, steps):
        if steps == 0:
            return abs(sum(weights[0].values()) - sum(weights[1].values())) / 2
        return max(
            sum(
                value([first.after(weights[0], a, o), second.after(weights[1], a, o)], steps - 1)
                for o in first.observations
            )
            for a in first.actions
        )

    return value([first.start, second.start], horizon)


def divergence(first, second, horizon, gamma=0.95, choose=None):
    """`choose(history)` may give the actions that a policy allows."""

    def value(beliefs, history):
        best = 0
        for action in choose(history) if choose else first.actions:
            total = 0
            for seen in first.observations:
                after = [
                    m.after(b, action, seen) for m, b in zip((first, second), beliefs, strict=True)
                ]
                p, q = (sum(weights.values()) for weights in after)
                total += (p - q) ** 2
                if p * q > 0 and len(history) + 1 < horizon:
                    total += (
                        gamma
                        * p
                        * q
                        * value([scaled(w) for w in after], [*history, (action, seen)])
                    )
            best = max(best, total)
        return best

    return value([first.start, second.start], [])
