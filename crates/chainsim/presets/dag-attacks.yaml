about:
  title: Mysticeti under attack
  purpose: What does it cost when one node equivocates, one withholds its blocks, and one leads late?
  figures: [latency_s, throughput_tps, round_timeouts, safety_violations]
runs: 4
stop: {time: 1min}
nodes:
  honest: {count: 7}
  two-faced: {behaviour: equivocate}
  miser: {behaviour: {withhold: {to: 50%}}}
  laggard: {behaviour: {slow-leader: {by: 500ms}}}
network: {regions: azure, uplink: 1 Gb/s}
transactions: {rate: 1000/s, size: 512 B}
protocol:
  dag: {algorithm: mysticeti}
