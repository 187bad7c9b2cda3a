about:
  title: Selfish mining
  purpose: Does a miner with a third of the hash power earn more than a third by withholding its blocks?
  figures: [attacker_share, attacker/hash_share, tie_win_rate, stale_rate]
runs: 20
stop: {blocks: 20000}
nodes:
  attacker:
    hash-power: 33
    behaviour: {selfish: {gamma: 0.5}}   # with `behaviour: selfish`, the network decides ties
  honest: {count: 67, hash-power: 1}
network:
  latency: {exponential: {mean: 2s}}
protocol:
  pow: {block-interval: 10min, difficulty: bitcoin}
