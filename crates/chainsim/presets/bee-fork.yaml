# BEE's fourth experiment: a fork across a retarget, whose branches get different difficulties.
# With --out, the report's block tree opens at this fork.
# With --trace, DeadlineMoved events with the cause `reorganisation` show miners changing branch.
stop: {blocks: 2200}
nodes:
  east: {count: 5, hash-power: 1 TH/s}
  west: {count: 5, hash-power: 1 TH/s}
network:
  latency: {normal: {mean: 2s, sd: 500ms}}
protocol:
  pow:
    block-interval: 10min
    difficulty: {rescale: {every: 2016}}
    fork-choice: longest
timeline:
  # Each half passes block 2016 on its own. The split lasts long enough that both surely do.
  - {at: {height: 2012}, partition: [east, west]}
  - {at: {height: 2060}, heal: all}
measure:
  split: {from: {height: 2013}, to: {height: 2060}}
