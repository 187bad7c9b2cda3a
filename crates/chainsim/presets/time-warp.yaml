about:
  title: The time warp
  purpose: How far can miners drive Bitcoin's difficulty down with timestamps that are forged within its limits?
  figures: [last-period/block_time_s, block_time_s, final_difficulty]
runs: 10
stop: {blocks: 14112}
nodes:
  cartel:
    hash-power: 100
    behaviour: {forged-timestamps: {time-warp: 2016}}   # or {ahead: 2h}, or {behind: 1h}
  honest: {hash-power: 0}     # give it power to see how large the cartel has to be
network:
  latency: 1s
protocol:
  pow: {block-interval: 10min, difficulty: bitcoin, fork-choice: most-work}
measure:
  last-period: {from: {height: 12097}}
