# The defaults of Mysticeti's own simulator: each message takes 50 to 100 ms, and nothing else takes time.
stop: {time: 1min}
nodes: 50
network:
  latency: {uniform: {min: 50ms, max: 100ms}}
transactions: {rate: 500/s, size: 512 B}
protocol:
  dag: {block-interval: 0s, cpu: {block-check: 0s, block-build: 0s}}
