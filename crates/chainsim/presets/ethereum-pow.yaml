about:
  title: Ethereum before the merge
  purpose: With Byzantium's difficulty and blocks filled by gas price, how many blocks become uncles?
  figures: [uncle_rate, block_time_s, stale_rate, throughput_tps]
runs: 8
stop: {time: 1d}
nodes:                        # round shares, like those of the large pools in 2019
  pool-a: {hash-power: 26}
  pool-b: {hash-power: 24}
  pool-c: {hash-power: 12}
  pool-d: {hash-power: 10}
  small: {count: 14, hash-power: 2}
network:
  latency: {exponential: {mean: 1s}}   # to send and to run a block; a round figure, not fitted
transactions:
  model: light
  rate: 10/s
  size: {exponential: {mean: 200 B}}
  gas:
    used: {uniform: {min: 21000, max: 120000}}
    price: {log-normal: {mean: 0.00000002, sd: 0.00000002}}
protocol:
  pow:
    block-interval: 13s       # for the first difficulty; the rule then finds its own interval
    difficulty: byzantium
    fork-choice: most-work    # or ghost, with ties: first-seen
    ties: random              # as geth broke them
    uncles: {rule: strict, per-block: 2}
    gas-limit: 8000000
rewards: {block: 2}
