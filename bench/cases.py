"""The benchmark cases. DATA stands for the folder of data files, SCRATCH for a temporary one."""

from dataclasses import dataclass


@dataclass
class Case:
    name: str
    arguments: str
    # The figures whose sum is the work done, and what one unit of it is.
    work: tuple[str, ...] = ("total_blocks",)
    unit: str = "block"


HUNDRED_MINERS = "run scenarios/blocksim-bitcoin.yaml --runs 1 --set nodes=100"

CASES = [
    Case("nine-miners", "run scenarios/nine-miners.yaml"),
    Case(
        "nine-miners, one run of 10y", "run scenarios/nine-miners.yaml --runs 1 --set stop.time=10y"
    ),
    Case(
        "nine-miners, one run of 100y",
        "run scenarios/nine-miners.yaml --runs 1 --set stop.time=100y",
    ),
    Case("100-miners, 2d", f"{HUNDRED_MINERS} --set stop.time=2d"),
    Case("100-miners, 200d", f"{HUNDRED_MINERS} --set stop.time=200d"),
    Case("100-miners, 2000d", f"{HUNDRED_MINERS} --set stop.time=2000d"),
    Case(
        "bitcoin-history",
        "run scenarios/bitcoin-history.yaml --set nodes=DATA/pow/bitcoin_pool_shares_2025.csv"
        " --set protocol.pow.total-hash-power.file=DATA/pow/bitcoin_epochs.csv",
    ),
]
