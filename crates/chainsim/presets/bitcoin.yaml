about:
  title: Bitcoin today
  purpose: "Nine pools, ten-minute blocks and a retarget every 2016 blocks: how often does the chain fork?"
  figures: [stale_rate, block_time_s, finality_s, propagation_p90_s, deepest_reorg]
runs: 20                 # independent runs; they give the 95 % intervals
stop: {time: 365d}       # or {blocks: 10000}
nodes:                   # shares of the hash power in 2025, rounded, after mainnet.observer
  pool-a: {hash-power: 30}
  pool-b: {hash-power: 29}
  pool-c: {hash-power: 12}
  pool-d: {hash-power: 11}
  pool-e: {hash-power: 8}
  pool-f: {hash-power: 5}
  pool-g: {hash-power: 3}
  small: {count: 2, hash-power: 1}
network:
  latency: {exponential: {mean: 420ms}}   # drawn for each block and receiver
protocol:
  pow:
    block-interval: 10min
    total-hash-power: 800 EH/s
    difficulty: bitcoin     # or fixed, rescale, litecoin, digishield, asert, lwma, sma, byzantium
    fork-choice: most-work  # or longest
# To see a shock, take the comment marks off:
# timeline:
#   - {at: 100d, set: {protocol.pow.total-hash-power: 200 EH/s}}
# measure:
#   after: {from: 100d, to: 130d}
