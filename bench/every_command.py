"""Times each command and Python function beside a peer: every_command.py PROGRAM SCRATCH [JOB...].

Each job runs at a small size, a large one, and a tenth of that. Its input is made from a seed.
"""

import multiprocessing
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from usual_jobs import Call, Inputs, Job, jobs

MOST_SECONDS = 100
#: A run that is quicker than this is repeated, and the least time counts.
REPEATED_BELOW = 1
REPEATS = 3


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def least_seconds(prepare: Callable[[], Callable[[], object]]) -> float:
    work = prepare()
    times = [timed(work)]
    while len(times) < REPEATS and times[0] < REPEATED_BELOW:
        times.append(timed(work))
    return min(times)


def seconds(prepare: Callable[[], Callable[[], object]]) -> float:
    """In a process of its own, so that it can be stopped. Infinite if it was."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.Process(target=lambda: sender.send(least_seconds(prepare)))
    child.start()
    sender.close()
    result = float(receiver.recv()) if receiver.poll(MOST_SECONDS) else float("inf")
    child.kill()
    child.join()
    return result


def run_command(program: str, call: Call) -> None:
    done = subprocess.run(
        ["timeout", str(MOST_SECONDS), program, *call.words()],
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode > 1 and not done.stdout:
        raise RuntimeError(done.stderr)


def shown(time_taken: float) -> str:
    return f"over {MOST_SECONDS}" if time_taken > MOST_SECONDS else f"{time_taken:.2g}"


def row(program: str, job: Job) -> list[str]:
    small, large = job.sizes

    def by_command(size: int) -> Callable[[], object]:
        return partial(run_command, program, job.call(size))

    def by_function(size: int) -> Callable[[], object]:
        return job.call(size).run

    functions = [seconds(partial(by_function, size)) for size in (small, large // 10, large)]
    commands = [seconds(partial(by_command, size)) for size in job.sizes if job.has_command]
    peers = [seconds(partial(job.peer, size)) for size in job.sizes if job.peer]
    return [
        job.name,
        f"{small:,} and {large:,} {job.unit}",
        ", ".join(map(shown, commands)),
        ", ".join(map(shown, functions[::2])),
        f"{functions[2] / functions[1]:.1f}" + ("" if job.is_linear else " †"),
        job.peer_name,
        ", ".join(map(shown, peers)),
    ]


def main(program: str, scratch: str, *chosen: str) -> None:
    Path(scratch).mkdir(parents=True, exist_ok=True)
    print("| Job | Sizes | Command, s | Python, s | Large / a tenth | Peer | Its time, s |")
    print("|---|---|---:|---:|---:|---|---:|")
    for job in jobs(Inputs(Path(scratch))):
        if not chosen or any(word in job.name for word in chosen):
            try:
                print("|", " | ".join(row(program, job)), "|", flush=True)
            except EOFError:
                print(f"| {job.name} | failed |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
