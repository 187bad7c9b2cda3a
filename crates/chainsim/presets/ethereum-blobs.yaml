# Run it with `chainsim sweep ethereum-blobs`.
about:
  title: Blobs on a home uplink
  purpose: How many blobs can a home staker send before its blocks miss the votes?
  figures: [late_arrival_share, arrival_p95_s, propagation_p90_s, upload_bytes]
runs: 3
stop: {time: 131s}   # ten blocks
nodes:
  staker: {stake: 1}
  operators: {count: 20, stake: 400}
  homes: {count: 179, stake: 4}
network:
  regions: world
  dissemination: gossipsub
  uplink: 50 Mb/s
  downlink: 100 Mb/s
  nodes:
    operators: {uplink: 1 Gb/s, downlink: 1 Gb/s}
    staker: {uplink: 25 Mb/s}
protocol:
  gasper:
    validators: 8717   # one for each unit of stake
    proposers: [staker]   # It builds every block itself, so that each is a trial.
    honest-reorgs: false
    votes: pooled
    blobs: 6
sweep:
  protocol.gasper.blobs: [1, 3, 6, 9, 15, 21]
  protocol.gasper.blob-spread: [whole, columns]
  network.nodes.staker.uplink: [25 Mb/s, 100 Mb/s]
