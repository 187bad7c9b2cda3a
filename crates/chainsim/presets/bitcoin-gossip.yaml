about:
  title: Bitcoin's gossip
  purpose: How long does a block take from peer to peer, among 6,000 nodes in eight regions?
  figures: [propagation_p50_s, propagation_p90_s, block_hops, stale_rate]
runs: 4
stop: {blocks: 100}
nodes:
  miners: {count: 6000, hash-power: {normal: {mean: 400000, sd: 100000}}}
network:
  preset: simblock      # its peers, its one block at a time, and its compact blocks
  regions: world        # or {file: regions.csv, latency-file: latency.csv}
  bandwidth: 20 Mb/s
  # compact-blocks: false
protocol:
  pow: {block-interval: 10min, difficulty: fixed, fork-choice: most-work, block-size: 535 kB}
