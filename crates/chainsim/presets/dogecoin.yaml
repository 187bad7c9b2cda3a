about:
  title: Dogecoin
  purpose: "A block every minute, and a difficulty that moves at every block: what pace does that give?"
  figures: [block_time_s, stale_rate, longest_gap_s]
runs: 20
stop: {time: 30d}
nodes:
  miners: {count: 10}
network:
  latency: {exponential: {mean: 850ms}}
protocol:
  pow:
    block-interval: 1min
    difficulty: digishield    # its rounding makes blocks take 63.4 s
    fork-choice: most-work
rewards: {block: 10000}
