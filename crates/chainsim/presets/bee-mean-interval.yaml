about:
  title: Block time after miners join
  purpose: "BEE's third experiment: how fast do blocks come after miners join, and after the next retarget?"
  figures: [before-retarget/block_time_s, after-retarget/block_time_s, settling_time_s]
runs: 20
stop: {blocks: 8064}
nodes:
  miners: {count: 10, hash-power: 1 TH/s}
network:
  latency: {normal: {mean: 2s, sd: 500ms}}
protocol:
  pow:
    block-interval: 10min
    difficulty: {rescale: {every: 2016}}
timeline:                # half as much hash power again, just after a retarget
  - {at: {height: 2016}, set: {nodes.miners.count: 15}}
measure:                 # block_time_s is about 400 in the first window, and 600 in the second
  before-retarget: {from: {height: 2017}, to: {height: 4032}}
  after-retarget: {from: {height: 4033}, to: {height: 6048}}
series: {every: {blocks: 252}}
