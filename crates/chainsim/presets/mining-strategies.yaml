# Run it with `chainsim sweep mining-strategies`.
about:
  title: Four ways to mine
  purpose: Which strategy earns most, for a miner of each size that wins half of its ties?
  figures: [attacker_share, stale_rate, attacker/hash_share]
runs: 8
stop: {blocks: 20000}
nodes:
  attacker: {hash-power: 43, behaviour: {selfish: {gamma: 0.5}}}   # against 100: a share of 30 %
  honest: {count: 10, hash-power: 10}
network:
  latency: {exponential: {mean: 2s}}
protocol:
  pow: {block-interval: 10min, difficulty: fixed}
sweep:
  nodes.attacker.hash-power: [11, 25, 33, 43, 54, 67]
  strategy:
    - {label: Honest, set: {nodes.attacker.behaviour: {optimal: {gamma: 0.5, policy: []}}}}
    - {label: Selfish, set: {nodes.attacker.behaviour: {selfish: {gamma: 0.5}}}}
    - {label: Stubborn, set: {nodes.attacker.behaviour: {stubborn: {lead: true, equal-fork: true, gamma: 0.5}}}}
    - {label: Optimal, set: {nodes.attacker.behaviour: {optimal: {gamma: 0.5}}}}
