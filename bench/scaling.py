#!/usr/bin/env python3
"""Time each family at two lengths, ten times apart, in four states.

It takes the families from the program's schema, and exits with 1 if a ratio is above 12.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from run import PROGRAM

MOST_RATIO = 12
LEAST_SECONDS = 0.1
# Blocks of 20 kB, about every two seconds. A family that is not here runs with its defaults.
PROTOCOLS: dict[str, Any] = {
    "pow": {"block-interval": "2s", "max-block-size": "20 kB"},
    "bft": {"block-interval": "2s", "max-block-size": "20 kB"},
    "dag": {"block-interval": "2s", "round-timeout": "4s", "max-block-size": "3 kB"},
    "gasper": {"slot-time": "2s", "validators": 640, "max-block-size": "20 kB", "votes": "pooled"},
    "leios": {
        "leios-variant": "linear-with-tx-references",
        "eb-referenced-txs-max-size-bytes": 100_000,
    },
}
STATES: dict[str, Any] = {
    "healthy": {},
    "overloaded": {"transactions": {"rate": "40/s", "size": "1 kB"}},
    "partitioned": {"timeline": [{"at": "10s", "partition": [["node-0", "node-1", "node-2"]]}]},
    "nodes down": {"timeline": [{"at": "10s", "crash": ["node-0", "node-1"]}]},
}


def cpu_seconds(program: Path, file: Path, length: int) -> float:
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before, command = used(), [str(program), "run", str(file), f"--set=stop.time={length}s"]
    printed = subprocess.run([*command, "--threads=1", "--json"], capture_output=True, check=True)
    if "time" not in json.loads(printed.stdout)["stopped_by"]:
        sys.exit(f"{file.read_text()} ended before {length} s")
    return used() - before


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", help="by default, all")
    parser.add_argument("--program", type=Path, default=PROGRAM)
    arguments = parser.parse_args()
    schema = json.loads(subprocess.check_output([arguments.program, "schema"]))
    # Each choice of the schema starts with the family's bare name.
    choices = (choice["properties"]["protocol"]["anyOf"][0] for choice in schema["anyOf"])
    families = [choice["anyOf"][0]["const"] for choice in choices]
    worst = 0.0
    print("| Family | State | Length | CPU time | Ten times as long | Ratio |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "scenario.json")
        for family in arguments.families or families:
            for state, keys in STATES.items():
                load = {
                    "transactions": {"rate": "2/s", "size": "1 kB"},
                    "network": {"latency": "50ms"},
                }
                protocol = {family: PROTOCOLS.get(family, {})}
                file.write_text(json.dumps({"nodes": 10, "protocol": protocol, **load, **keys}))
                length = 100
                while (short := cpu_seconds(arguments.program, file, length)) < LEAST_SECONDS:
                    length *= 2
                long = cpu_seconds(arguments.program, file, 10 * length)
                worst = max(worst, long / short)
                cells = f"{length} s | {short:.2f} s | {long:.2f} s | {long / short:.1f}"
                print(f"| {family} | {state} | {cells} |", flush=True)
    return int(worst > MOST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
