# A selfish miner with a third of the hash power earns more than a third.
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
