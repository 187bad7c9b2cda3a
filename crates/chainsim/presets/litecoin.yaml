about:
  title: Litecoin
  purpose: A block every 2.5 minutes, a retarget every 2016 blocks, and a halving in mid-run.
  figures: [block_time_s, stale_rate, rewards_issued]
runs: 20
stop: {time: 90d}
nodes:
  miners: {count: 10}
network:
  latency: {exponential: {mean: 1s}}
protocol:
  pow: {block-interval: 150s, difficulty: litecoin, fork-choice: most-work}
rewards:
  block: 12.5
  halving: {every: 840000, first-block: 2500000}
