# With --out, the report opens with their histogram.
about:
  title: Intervals between blocks
  purpose: "BEE's first experiment: at a fixed difficulty, are the intervals exponential with a mean of 600 s?"
  figures: [block_time_s, longest_gap_s, stale_rate]
runs: 10
stop: {blocks: 20160}
nodes:
  miners: {count: 10, hash-power: 1 TH/s}
network:
  latency: {normal: {mean: 2s, sd: 500ms}}
protocol:
  pow:
    block-interval: 10min
    difficulty: fixed
