"""From what share of the hash power does selfish mining pay? Draws selfish-mining.png."""

import matplotlib.pyplot as plt

import chainsim

POWER, HONEST = "nodes.attacker.hash-power", 67
SCENARIO = {
    "runs": 20,
    "stop": {"blocks": 20_000},
    "nodes": {"attacker": {"hash-power": 33}, "honest": {"hash-power": HONEST}},
    "protocol": {"pow": {"difficulty": "fixed"}},
}

figure, axes = plt.subplots(layout="constrained")
for gamma in [0, 0.5]:
    selfish = {"nodes.attacker.behaviour": {"selfish": {"gamma": gamma}}}
    result = chainsim.sweep(SCENARIO, {POWER: range(5, 56, 5)}, set=selfish)
    won = result.figure("main_share", node="attacker")
    share = won[POWER] / (won[POWER] + HONEST)
    axes.plot(share, won["mean"], marker=".", label=f"selfish, γ = {gamma}")
    axes.fill_between(share, won["ci95_low"], won["ci95_high"], alpha=0.3)
axes.axline((0, 0), slope=1, color="grey", linestyle=":", label="honest")
axes.set(xlabel="Share of the hash power", ylabel="Share of the main chain")
axes.legend()
figure.savefig("selfish-mining.png")
