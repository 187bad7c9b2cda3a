# Run it with `chainsim sweep dag-designs`.
about:
  title: Five DAGs
  purpose: Which DAG commits soonest on one network, with and without two crashed nodes?
  figures: [calm/latency_s, down/latency_s, calm/round_time_s, messages]
runs: 3
stop: {time: 40s}
nodes: 16
network: {regions: azure, uplink: 1 Gb/s}
transactions: {rate: 2000/s, size: 512 B}
protocol:
  dag: {algorithm: mysticeti}
timeline:
  - {at: 20s, crash: [node-3, node-9]}
measure:
  calm: {from: 2s, to: 20s}
  down: {from: 27s}          # Nobody waits for the two any more.
sweep:
  protocol.dag.algorithm: [mysticeti, cordial-miners, mahi-mahi, blue-bottle, bullshark]
