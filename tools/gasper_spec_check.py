"""Replays seeded random Gasper runs in Ethereum's executable specification.

    pip install eth-consensus-specs
    python tools/gasper_spec_check.py target/release/chainsim --seeds 0 40

Each run has forks, late votes, equivocation and a fast leak. The specification gets the blocks
and votes that node `a` got, at the same times. It must then name the same head, parent and
checkpoints whenever that node votes or proposes, and end with the same balances.

What chainsim leaves out is patched out: signatures, RANDAO, sync committees and proposer rewards.
Committees and the hashes that break ties are the run's.
"""

import argparse
import csv
import functools
import importlib
import json
import random
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

spec: Any = importlib.import_module("eth_consensus_specs.fulu.minimal")
SLOTS = int(spec.SLOTS_PER_EPOCH)
SLOT_S = 6
ETH = 10**9
WATCHED = "a"
Json = dict[str, Any]


def draw_scenario(seed: int) -> Json:
    rng = random.Random(seed)
    late = {"late-proposer": {"by": rng.choice(["500ms", "2500ms", "4s"])}}
    nodes: Json = {name: {"stake": rng.choice([1, 1, 2])} for name in (WATCHED, "b", "c")}
    nodes["late"] = {"stake": 1, "behaviour": late}
    liar = rng.choice(["equivocate", "equivocate", "ex-ante-reorg"])
    nodes["liar"] = {"stake": rng.choice([1, 2]), "behaviour": liar}
    slots = 12 * SLOTS
    timeline: list[Json] = []
    for _ in range(rng.randint(1, 3)):
        start, some = rng.randrange(slots * SLOT_S), rng.sample(sorted(nodes), 2)
        end = start + rng.choice([20, 100, 400])
        fault: Json = rng.choice(
            [
                {"partition": [some]},
                {"crash": some},
                {"delay": {"from": some, "to": "all", "by": "7s"}},
            ]
        )
        timeline.append({"at": f"{start}s", **fault})
        timeline.append({"at": f"{end}s", "heal": "all", "recover": "all"})
    return {
        "seed": seed,
        "stop": {"time": f"{slots * SLOT_S + 5}s"},
        "nodes": nodes,
        "network": {"latency": {"exponential": {"mean": rng.choice(["100ms", "700ms"])}}},
        "timeline": timeline,
        "protocol": {
            "gasper": {
                "validators": SLOTS * sum(node["stake"] for node in nodes.values()),
                "slot-time": f"{SLOT_S}s",
                "slots-per-epoch": SLOTS,
                "votes": rng.choice(["subnets", "pooled", {"pooled": {"delay": "7s"}}]),
                "attest-early": rng.random() < 0.5,
                "inactivity-quotient": rng.choice([4, 64, 2**24]),
            }
        },
    }


class Replay:
    """One run, in the specification's types."""

    def __init__(self, scenario: Json, events: list[Json]) -> None:
        self.seats: dict[tuple[str, int], list[int]] = {}
        count = 0
        for seat in range(SLOTS):
            for name, node in scenario["nodes"].items():
                self.seats[name, seat] = list(range(count, count + node["stake"]))
                count += node["stake"]
        self.voters: dict[int, dict[str, list[int]]] = defaultdict(dict)
        for vote in (event for event in events if event["type"] == "VoteCast"):
            self.voters[vote["slot"]][vote["node"]] = self.seats[vote["node"], vote["seat"]]
        self.hashes: dict[bytes, int] = {}
        self.proposer = 0
        self.patch(scenario["protocol"]["gasper"]["inactivity-quotient"])
        state = genesis_state(count)
        genesis = spec.BeaconBlock(state_root=spec.hash_tree_root(state))
        self.blocks, self.states = {0: genesis}, {0: state}
        self.store = spec.get_forkchoice_store(state, genesis)

    def committee(self, slot: int) -> list[int]:
        return sorted(index for seat in self.voters[slot].values() for index in seat)

    def patch(self, quotient: int) -> None:
        spec.INACTIVITY_PENALTY_QUOTIENT_BELLATRIX = spec.Uint64(quotient)
        spec.get_beacon_committee = lambda _, slot, __: self.committee(slot)
        spec.get_beacon_proposer_index = lambda _: self.proposer
        spec.ForkChoiceRank = lambda child: self.hashes[child.root]

    def root(self, block: int) -> Any:
        return spec.hash_tree_root(self.blocks[block])

    @functools.cache  # noqa: B019
    def state_at(self, block: int, slot: int) -> Any:
        state = self.states[block].copy()
        if state.slot < slot:
            spec.process_slots(state, slot)
        return state

    def vote_data(self, slot: int, head: int) -> Any:
        epoch = slot // SLOTS
        state = self.state_at(head, epoch * SLOTS)
        is_own = self.blocks[head].slot <= epoch * SLOTS
        target = self.root(head) if is_own else spec.get_block_root(state, epoch)
        return spec.AttestationData(
            slot=slot,
            beacon_block_root=self.root(head),
            source=state.current_justified_checkpoint,
            target=spec.Checkpoint(epoch=epoch, root=target),
        )

    def indices(self, votes: Json) -> list[int]:
        return [index for name in votes["voters"] for index in self.voters[votes["slot"]][name]]

    def attestation(self, votes: Json) -> Any:
        chosen = self.indices(votes)
        attestation = spec.Attestation(data=self.vote_data(votes["slot"], votes["head"]))
        attestation.committee_bits[0] = True
        for index in self.committee(votes["slot"]):
            attestation.aggregation_bits.append(index in chosen)
        return attestation

    def build(self, event: Json) -> None:
        self.proposer = self.seats[event["node"], 0][0]
        block = spec.BeaconBlock(
            slot=event["slot"], proposer_index=self.proposer, parent_root=self.root(event["parent"])
        )
        block.body.graffiti = event["block"].to_bytes(32, "big")
        for votes in event["votes"]:
            block.body.attestations.append(self.attestation(votes))
        state = self.state_at(event["parent"], event["slot"]).copy()
        process_block(state, block)
        block.state_root = spec.hash_tree_root(state)
        self.blocks[event["block"]], self.states[event["block"]] = block, state
        self.hashes[self.root(event["block"])] = event["hash"]

    def take_block(self, number: int) -> None:
        self.proposer = self.blocks[number].proposer_index
        spec.on_block(self.store, spec.SignedBeaconBlock(message=self.blocks[number]))

    def take_votes(self, votes: Json) -> None:
        """A node treats a second vote of one epoch as the slashing that it could build from it."""
        attestation = self.attestation(votes)
        for index in self.indices(votes):
            last = self.store.latest_messages.get(index)
            is_rival = last and last.root != attestation.data.beacon_block_root
            if is_rival and last.epoch == attestation.data.target.epoch:
                self.store.equivocating_indices.add(index)
        spec.on_attestation(self.store, attestation, is_from_block=True)

    def number(self, root: Any) -> int:
        return int.from_bytes(self.store.blocks[root].body.graffiti, "big")


def genesis_state(count: int) -> Any:
    header = spec.BeaconBlockHeader(body_root=spec.hash_tree_root(spec.BeaconBlockBody()))
    state = spec.BeaconState(latest_block_header=header)
    far = spec.FAR_FUTURE_EPOCH
    for _ in range(count):
        validator = spec.Validator(
            effective_balance=32 * ETH, exit_epoch=far, withdrawable_epoch=far
        )
        state.validators.append(validator)
        state.balances.append(32 * ETH)
        state.inactivity_scores.append(0)
        state.previous_epoch_participation.append(0)
        state.current_epoch_participation.append(0)
    return state


def process_block(state: Any, block: Any) -> None:
    spec.process_block_header(state, block)
    balances = state.balances.copy()
    for attestation in block.body.attestations:
        spec.process_attestation(state, attestation)
    state.balances = balances


def get_head(store: Any) -> Any:
    """The specification's walk, with the run's hashes for its ties."""
    blocks = spec.get_filtered_block_tree(store)
    head = spec.ForkChoiceNode(root=store.justified_checkpoint.root)
    while children := spec.get_node_children(store, blocks, head):
        if len(children) > 1:
            children.sort(key=lambda one: (spec.get_weight(store, one), spec.ForkChoiceRank(one)))
        head = children[-1]
    return head


def leave_out_the_rest() -> None:
    spec.process_block, spec.get_head = process_block, get_head
    for name in ("verify_block_signature", "is_valid_indexed_attestation", "is_data_available"):
        setattr(spec, name, lambda *_: True)
    for name in ("process_sync_committee_updates", "process_proposer_lookahead"):
        setattr(spec, name, lambda _: None)
    spec.get_committee_count_per_slot = lambda *_: 1
    spec.get_activation_exit_churn_limit = lambda _: spec.Gwei(128 * ETH)
    # Its cache takes the committees to be the same in every run.
    spec.get_attesting_indices = spec._get_attesting_indices


def require(what: str, ours: object, theirs: object) -> None:
    if ours != theirs:
        raise SystemExit(f"{what}: chainsim has {ours}, and the specification {theirs}")


def check(program: str, seed: int, counts: dict[str, int]) -> Json:
    scenario = draw_scenario(seed)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "run.yaml").write_text(json.dumps(scenario))
        command = [program, "run", "run.yaml", "--trace=trace.jsonl", "--out=out", "--json"]
        output = subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout
        lines = [json.loads(line) for line in (folder / "trace.jsonl").read_text().splitlines()]
        rows = csv.DictReader((folder / "out/blocks.csv").read_text().splitlines())
        tip = max((int(row["block"]) for row in rows if row["main"] == "true"), default=0)
    events = [{"time": line["time_s"], **line["message"]} for line in lines]
    replay, held, answers = Replay(scenario, events), (0, 0), []
    store = replay.store
    for event in events:
        kind, where = event["type"], f"seed {seed} at {event['time']} s"
        if kind == "BlockProposed":
            replay.build(event)
        if event.get("node") != WATCHED:
            continue
        spec.on_tick(store, int(event["time"]))
        if kind == "BlockProposed":
            head = parent = get_head(store)
            if replay.number(head.root) > 0 and store.proposer_boost_root != head.root:
                parent = spec.get_proposer_head(store, head, event["slot"])
            require(f"{where}, the parent", event["parent"], replay.number(parent.root))
            counts["proposals"] += 1
            counts["honest reorgs"] += parent != head
            replay.take_block(event["block"])
        elif kind == "BlockImported":
            replay.take_block(event["block"])
        elif kind == "VotesCounted":
            replay.take_votes(event["votes"])
        elif kind == "HeadChanged":
            counts["reorgs"] += event["dropped"] > 0
        elif kind == "CheckpointsChanged":
            held = (event["justified"], event["finalised"])
        elif kind == "VoteCast":
            head = replay.number(get_head(store).root)
            both = (store.justified_checkpoint, store.finalized_checkpoint)
            require(f"{where}, the head", event["head"], head)
            require(
                f"{where}, the checkpoints", held, tuple(replay.number(one.root) for one in both)
            )
            source = replay.vote_data(event["slot"], head).source.epoch
            require(f"{where}, the source", event["source_epoch"], source)
            answers.append(f"{event['slot']}:{head}:{both[0].epoch}:{both[1].epoch}")
    state = replay.state_at(tip, 12 * SLOTS)
    active = spec.get_active_validator_indices(state, spec.get_current_epoch(state))
    balance = sum(int(state.balances[index]) for index in active) / len(active) / ETH
    ours = json.loads(output)["metrics"]["validator_balance_eth"]["mean"]
    require(f"seed {seed}, the mean balance", round(ours, 11), round(balance, 11))
    counts["votes"] += len(answers)
    counts["equivocators"] += len(store.equivocating_indices)
    counts["ejected"] += len(state.validators) - len(active)
    return {"scenario": scenario, "votes": " ".join(answers), "validator_balance_eth": balance}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("program", type=Path)
    parser.add_argument("--seeds", type=int, nargs=2, default=[0, 4], metavar=("FROM", "TO"))
    parser.add_argument("--save", type=Path, help="write the specification's answers here")
    options = parser.parse_args()
    leave_out_the_rest()
    counts: dict[str, int] = defaultdict(int)
    histories = []
    for seed in range(*options.seeds):
        histories.append(json.dumps(check(str(options.program.resolve()), seed, counts)))
        print(f"seed {seed} agrees; so far {dict(counts)}", flush=True)
    if options.save:
        options.save.write_text('{"histories": [\n ' + ",\n ".join(histories) + "\n]}\n")


if __name__ == "__main__":
    main()
