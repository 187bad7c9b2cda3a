# With --out, the report shows the steps.
about:
  title: Difficulty as miners join
  purpose: "BEE's second experiment: how does the difficulty follow a growing hash power?"
  figures: [final_difficulty, final_hash_rate_hs, block_time_s, settling_time_s]
runs: 10
stop: {blocks: 20160}
nodes:
  miners: {count: 10, hash-power: 1 TH/s}
network:
  latency: {normal: {mean: 2s, sd: 500ms}}
protocol:
  pow:
    block-interval: 10min
    difficulty: {rescale: {every: 2016}}
timeline:                # joiners start from the best published chain
  - {at: 20d, set: {nodes.miners.count: 20}}
  - {at: 50d, set: {nodes.miners.count: 30}}
  - {at: 80d, set: {nodes.miners.count: 40}}
series: {every: {blocks: 252}}
