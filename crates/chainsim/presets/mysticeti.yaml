# Try --set protocol.dag.algorithm=bullshark to see what certifying every block costs.
about:
  title: Mysticeti
  purpose: A DAG of 20 validators around the world. What does it cost when one crashes and one leads late?
  figures: [latency_s, throughput_tps, round_time_s, round_timeouts, safety_violations]
runs: 4
stop: {time: 1min}
nodes:
  large: {count: 4, stake: 3}
  small: {count: 15, stake: 1}
  laggard: {stake: 1, behaviour: {slow-leader: {by: 500ms}}}
network:
  regions: azure
  uplink: 1 Gb/s
transactions: {rate: 5000/s, size: 512 B}
protocol:
  dag: {algorithm: mysticeti, round-timeout: 1s, skip-after: 5s}
timeline:
  - {at: 20s, crash: [large-0]}     # its slots cost a timeout each, until the others stop waiting
  - {at: 40s, recover: [large-0]}   # it fetches what it missed
measure:
  calm: {to: 20s}
  down: {from: 20s, to: 40s}
