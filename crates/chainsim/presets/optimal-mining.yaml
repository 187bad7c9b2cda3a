about:
  title: The best withholding strategy
  purpose: What does the best strategy earn for 35 % of the hash power, in theory and in a real network?
  figures: [attacker/hash_share, attacker/policy_share, attacker_share, tie_win_rate]
runs: 10
stop: {blocks: 50000}
nodes:
  attacker:
    hash-power: 35
    behaviour: {optimal: {gamma: 0.5}}   # `policy: FILE.csv` plays a table of your own
  honest: {count: 13, hash-power: 5}
network:
  latency: {exponential: {mean: 2s}}
protocol:
  pow: {block-interval: 10min, difficulty: bitcoin}
