"""The benchmark cases. DATA stands for the folder of data files, SCRATCH for a temporary one."""

from dataclasses import dataclass


@dataclass
class Case:
    name: str
    arguments: str
    # The figures whose sum is the work done, and what one unit of it is.
    work: tuple[str, ...] = ("total_blocks",)
    unit: str = "block"
    scale: int = 1


HUNDRED_MINERS = "run scenarios/blocksim-bitcoin.yaml --runs 1 --set nodes=100"

FULL = "run scenarios/blocksim-transactions.yaml --set transactions.model=full"

THOUSAND = "--set nodes=1000 --set 'stop={blocks: 100}'"

CIP = "-p bench/cip.yaml -p bench/cip-short.yaml"
STAGES = f"{CIP} -p bench/long-stages.yaml"
VARIANTS = (
    "linear",
    "linear-with-tx-references",
    "short",
    "full",
    "full-with-tx-references",
    "full-without-ibs",
)
DELIVERIES = ("tx_received", "rb_received", "ib_received", "eb_received", "vote_received")


def leios(name: str, topology: str, arguments: str) -> Case:
    return Case(name, f"leios DATA/leios/{topology}.yaml {arguments}", DELIVERIES, "delivery")


def gossip(nodes: int) -> Case:
    arguments = (
        f"run scenarios/gossip.yaml --set nodes.miners.count={nodes}"
        " --set network.regions.file=DATA/pow/regions6.csv"
        " --set network.regions.latency-file=DATA/pow/regions6_latency_ms.csv"
    )
    return Case(f"gossip, {nodes:,} nodes", arguments, unit="node and block", scale=nodes)


def bft(name: str, arguments: str) -> Case:
    return Case(name, f"run scenarios/pbft.yaml {arguments}", ("messages",), "message")


def mysticeti(nodes: int, length: str = "1min") -> Case:
    arguments = f"run bench/mysticeti.yaml --set nodes={nodes} --set stop.time={length}"
    return Case(f"mysticeti, {nodes} nodes, {length}", arguments, ("messages",), "message")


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
    Case("light transactions", "run scenarios/blocksim-transactions.yaml"),
    Case(
        "full transactions", f"{FULL} --set nodes=10 --set transactions.rate=5 --set stop.time=1h"
    ),
    Case("full transactions, 100 nodes for a day", FULL),
    gossip(6000),
    gossip(100_000),
    bft("pbft, 64 nodes", "--set nodes=64 --set stop.time=60s"),
    bft("pbft, 64 nodes, 600s", "--set nodes=64 --set stop.time=600s"),
    bft("pbft, 64 nodes, 6000s", "--set nodes=64 --set stop.time=6000s"),
    bft("pbft, 1,000 nodes", THOUSAND),
    bft(
        "pbft, 1,000 nodes, drawn latency",
        f"{THOUSAND} --set 'network.latency={{normal: {{mean: 50ms, sd: 15ms}}}}'",
    ),
    bft("pbft, 1,000 nodes, uplinks", f"{THOUSAND} --set network.contention=node"),
    bft("simplex, 64 nodes", "--set nodes=64 --set protocol.bft.algorithm=simplex"),
    mysticeti(50),
    mysticeti(100),
    mysticeti(500, "10s"),
    mysticeti(50, "1h"),
    Case("gasper, 10,000 nodes", "run bench/gasper.yaml", ("slots",), "slot"),
    Case(
        "gasper, 10,000 nodes, subnets",
        "run bench/gasper.yaml --set protocol.gasper.votes=subnets --set stop.time=36s",
        ("slots",),
        "slot",
    ),
    Case("gasper, leak", "run ethereum-leak --set stop.time=1920000s", ("slots",), "slot"),
    Case("rare double spends", "run rare-double-spend"),
    leios("cip, short", "topology-v2-cip", f"{CIP} -s 8"),
    leios("cip, short, traced", "topology-v2-cip", f"SCRATCH/trace.jsonl --force {CIP} -s 8"),
    leios("cip, whole", "topology-v2-cip", "-p bench/cip.yaml -s 1500"),
    *(
        leios(
            f"variant {variant}",
            "topology-v2-cip",
            f"{STAGES} -p DATA/leios/variants/config.{variant}.yaml -s 200",
        )
        for variant in VARIANTS
    ),
    leios("750 nodes", "topology-v2", f"{CIP} -s 30"),
    leios("1500 nodes", "topology-v2-1500", f"{CIP} -s 30"),
]
