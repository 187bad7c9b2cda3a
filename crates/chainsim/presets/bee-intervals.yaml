# BEE's first experiment: at a fixed difficulty, intervals are exponential with mean 600 s.
# With --out, the report opens with their histogram.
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
