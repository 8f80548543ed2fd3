"""Times the default sampler against `--sampler episodes` on every model of the corpus."""

import argparse
import statistics
import sys
from pathlib import Path

from timing import SHARED, NoOutputError, Run, compare, shared_is_missing

MOST_SLOWDOWN = 1.1
# Noise only ever adds time, so a model that looks slow is tried again, and the best times count.
MOST_TRIES = 5


def time_ratio(build: Path, model: Path, episodes: str) -> tuple[float, Run]:
    """The default's CPU time over that of episodes, with the model against itself."""
    default, one_by_one = [], []
    for _ in range(MOST_TRIES):
        default.append(compare(build, [model, model], episodes=episodes))
        one_by_one.append(compare(build, [model, model], episodes=episodes, sampler="episodes"))
        best = min(default, key=lambda run: run.cpu_seconds)
        ratio = best.cpu_seconds / min(run.cpu_seconds for run in one_by_one)
        if ratio <= MOST_SLOWDOWN:
            break
    return ratio, best


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder")
    parser.add_argument("--episodes", default="1e6")
    arguments = parser.parse_args()
    if shared_is_missing():
        return 0
    ratios = {}
    for model in sorted(path for path in SHARED.glob("corpus/*/**/*") if path.is_file()):
        name = model.relative_to(SHARED / "corpus")
        try:
            ratios[name], run = time_ratio(arguments.build, model, arguments.episodes)
        except NoOutputError as error:
            print(f"refused {name}: {str(error).splitlines()[0]}")
            continue
        print(f"{ratios[name]:5.2f} {run.cpu_seconds:7.3f} s {run.output['sampler']:8} {name}")
    worst = max(ratios, key=ratios.__getitem__)
    print(
        f"On {len(ratios)} models the default takes a median of "
        f"{statistics.median(ratios.values()):.2f} of the time of episodes, "
        f"and at worst {ratios[worst]:.2f} ({worst})."
    )
    return int(ratios[worst] > MOST_SLOWDOWN)


if __name__ == "__main__":
    sys.exit(main())
