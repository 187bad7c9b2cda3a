# With --out, the report's block tree opens at this fork.
# With --trace, DeadlineMoved events with the cause `reorganisation` show miners changing branch.
about:
  title: A fork across a retarget
  purpose: "BEE's fourth experiment: two halves of the miners pass a retarget apart, with different difficulties."
  figures: [deepest_reorg, stale_blocks, deadlines_moved, safety_violations]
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
