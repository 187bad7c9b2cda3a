# The best withholding strategy for 35 % of the hash power, solved and then played in a real network.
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
