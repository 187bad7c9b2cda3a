# To watch safety fail, add  --set protocol.bft.unsafe.no-locks=true
about:
  title: Why locks exist
  purpose: One node commits alone and is cut off. Do the rest find the same block?
  figures: [safety_violations, main_blocks, round_changes]
stop: {time: 15s}
nodes: 4
network: {latency: 100ms}
protocol:
  bft: {algorithm: pbft, block-interval: 1s, round-timeout: 10s}
timeline:
  - at: 0s                    # only node-0 gets the commits, and nobody hears that it has decided
    drop:
      - {kind: commit, to: [node-1, node-2, node-3]}
      - {kind: decided}
  - {at: {height: 1}, partition: [[node-0]]}
  - {at: 5s, restore: {from: all, to: all}}   # messages flow again, but the partition stays
