# How short can the block interval be, for a given delay? One miner has 30 % of the hash power.
runs: 10
stop: {blocks: 2000}
nodes:
  big: {hash-power: 30}
  small: {count: 14, hash-power: 5}
transactions: {model: light, rate: 20/s, size: 500 B}
protocol:
  pow: {difficulty: fixed, max-block-size: 100 kB}
sweep:
  protocol.pow.block-interval: [120s, 30s, 12s]
  network.latency: [1s, 8s]
