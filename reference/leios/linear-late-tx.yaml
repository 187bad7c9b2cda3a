# The largest pools plant unseen transactions in their EBs.
sim-rs-quirks: true
leios-variant: linear-with-tx-references
linear-vote-stage-length-slots: 3
linear-diffuse-stage-length-slots: 2
rb-generation-probability: 0.08
rb-body-max-size-bytes: 3000
tx-generation-distribution: {distribution: constant, value: 2000}
tx-size-bytes-distribution: {distribution: constant, value: 1500}
late-tx-attack:
  attackers: {stake-fraction: 0.4}
  attack-probability: 1.0
  tx-generation-distribution: {distribution: constant, value: 5}
