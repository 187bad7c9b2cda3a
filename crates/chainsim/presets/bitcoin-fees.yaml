about:
  title: A rush on Bitcoin's blocks
  purpose: What happens to waits and fees when a rush fills the blocks, and capped pools evict the cheapest?
  figures: [latency_s, latency_p95_s, throughput_tps, dropped_txs, fees]
runs: 8
stop: {time: 12h}
nodes: 10
network:
  latency: {exponential: {mean: 420ms}}
transactions:
  model: full                 # light is faster, but has no latency and no pools
  rate: 2/s
  size: {exponential: {mean: 546 B}}
  fee-per-byte: {log-normal: {mean: 0.0000001, sd: 0.0000001}}
  delay: {exponential: {mean: 5.1s}}
  max-pool-size: 10 MB
protocol:
  pow: {block-interval: 10min, difficulty: fixed, max-block-size: 1 MB}
rewards: {block: 3.125}
timeline:
  - {at: 4h, set: {transactions.rate: 7/s}}
  - {at: 7h, set: {transactions.rate: 2/s}}
measure:
  calm: {to: 4h}
  rush: {from: 4h, to: 7h}
